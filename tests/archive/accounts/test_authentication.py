import pytest
from django.core.management import call_command

from archive.accounts.models import AuditLogEntry, Token, User
from archive.accounts.services import build_password_path
from tests.support.factories import make_client, make_recording

pytestmark = pytest.mark.django_db


def test_token_authenticates_until_revoked(searcher):
    key = call_command("token", "searcher")
    api_client = make_client()
    api_client.credentials(HTTP_AUTHORIZATION=f"Token {key}")
    [token] = api_client.get("/api/v1/tokens/").json()["results"]
    assert key not in str(Token.objects.values().get())
    assert api_client.delete(f"/api/v1/tokens/{token['id']}/").status_code == 204
    assert api_client.get("/api/v1/tokens/").status_code == 401
    assert "revoked" in AuditLogEntry.objects.first().change


def test_user_cannot_revoke_token_of_other_user(searcher, archivist):
    token, _ = Token.issue_for_user(archivist)
    assert make_client(searcher).delete(f"/api/v1/tokens/{token.pk}/").status_code == 404


def test_password_link_is_single_use():
    User.objects.ensure_admin()
    link, client = build_password_path(User.objects.get()), make_client()
    form_url = client.get(link)["Location"]
    client.post(
        form_url, dict.fromkeys(["new_password1", "new_password2"], "a long new secret"), format="multipart"
    )
    assert client.get("/jobs/").status_code == 200
    assert "has been used" in make_client().get(link).text


def test_failed_sign_ins_lock_out_only_that_username(searcher, archivist):
    def sign_in(name, password):
        return make_client().post("/sign-in/", {"username": name, "password": password}, format="multipart")

    for _ in range(10):
        sign_in("searcher", "wrong password")
    assert sign_in("searcher", "correct horse battery").status_code == 429
    assert sign_in("archivist", "correct horse battery").status_code == 302


def test_public_preview_hides_staff_only_recordings(archivist):
    make_recording("Words.", access="staff", title="Unpublished")
    client = make_client(archivist)
    assert client.post("/preview/", {"next": "https://elsewhere.example/"}, format="multipart").url == "/"
    assert "Unpublished" not in client.get("/recordings/").text
    assert client.get("/api/v1/recordings/").json()["count"] == 0
    client.post("/preview/end/")
    assert "Unpublished" in client.get("/recordings/").text
