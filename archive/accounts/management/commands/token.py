"""`earmark token USER`."""

from typing import Any

from django.core.management.base import BaseCommand, CommandError, CommandParser

from archive.accounts.models import Token, User


class UserCommand(BaseCommand):
    """Base class of the commands that take a username and print one line."""

    requires_system_checks = []

    def add_arguments(self, parser: CommandParser) -> None:
        parser.add_argument("user", help="a username, such as admin")

    def handle(self, *, user: str, **options: Any) -> str:
        if account := User.objects.filter(username=user).first():
            return self.build_output(account)
        raise CommandError(f"User {user!r} does not exist.")

    def build_output(self, user: User) -> str:
        raise NotImplementedError


class Command(UserCommand):
    help = "Print a new API token for a user. It can be revoked on their account page."

    def build_output(self, user: User) -> str:
        return Token.issue_for_user(user, "command line")[1]
