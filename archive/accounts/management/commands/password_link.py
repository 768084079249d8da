"""`earmark password-link USER`."""

from archive.accounts.management.commands.token import UserCommand
from archive.accounts.models import User
from archive.accounts.services import build_password_path, get_server_url


class Command(UserCommand):
    help = "Print a one-time link for setting a user's password."

    def build_output(self, user: User) -> str:
        return get_server_url() + build_password_path(user)
