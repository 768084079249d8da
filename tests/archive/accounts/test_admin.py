import pytest
from django.core.management import call_command
from django.urls import reverse

from archive.accounts.models import AuditLogEntry, Token, User
from archive.accounts.services import store_server_url
from tests.support.factories import make_client, make_recording

pytestmark = pytest.mark.django_db


def post_admin_action(acting_user, user, action):
    change_url = reverse("admin:accounts_user_change", args=[user.pk])
    url, data = {
        "demote": (change_url, {"username": user.username, "role": "searcher", "is_active": "on"}),
        "deactivate": (change_url, {"username": user.username, "role": user.role}),
        "delete": (reverse("admin:accounts_user_delete", args=[user.pk]), {"post": "yes"}),
        "delete_selected": (
            reverse("admin:accounts_user_changelist"),
            {"action": "delete_selected", "_selected_action": user.pk, "post": "yes"},
        ),
    }[action]
    return make_client(acting_user).post(url, data, format="multipart", follow=True)


@pytest.mark.parametrize("action", ["demote", "deactivate", "delete", "delete_selected"])
def test_last_admin_is_retained(admin, action):
    other_admin = User.objects.create_user("successor", role="admin")  # Has no usable password yet.
    active_admins = User.objects.filter(pk=admin.pk, role="admin", is_active=True)
    assert "must keep an admin" in post_admin_action(admin, admin, action).text
    assert active_admins.exists()
    other_admin.set_password("a long new secret")
    other_admin.save()
    post_admin_action(admin, admin, action)
    assert not active_admins.exists()


@pytest.mark.parametrize("action", ["delete", "delete_selected"])
def test_user_with_token_is_deleted_and_logged(admin, searcher, action):
    Token.issue_for_user(searcher)
    post_admin_action(admin, searcher, action)
    assert list(User.objects.all()) == [admin]
    assert AuditLogEntry.objects.values_list("user", "subject", "change")[0] == (
        "admin",
        "user searcher",
        "deleted",
    )


def test_demoted_user_is_unassigned(admin, indexer):
    make_recording("Words.", assignee=indexer).collection.indexers.add(indexer)
    post_admin_action(admin, indexer, "demote")
    assert not indexer.assigned.exists()


def test_password_change_is_confirmed(searcher):
    passwords = dict.fromkeys(["new_password1", "new_password2"], "a long new secret")
    data = passwords | {"old_password": "correct horse battery"}
    response = make_client(searcher).post(reverse("password"), data, format="multipart", follow=True)
    assert "Your password is changed." in response.text


def test_password_link_uses_the_served_url(searcher, settings):
    store_server_url("http://127.0.0.1:8123")
    assert call_command("password_link", "searcher").startswith("http://127.0.0.1:8123/account/")
    settings.PUBLIC_URL = "https://archive.example.org"
    assert call_command("password_link", "searcher").startswith("https://archive.example.org/account/")
