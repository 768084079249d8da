"""Requests made without a session."""

import lxml.html
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

pytestmark = pytest.mark.django_db
CREDENTIALS = {"username": "archivist", "password": "correct horse battery"}


def get_main_form(response):
    [form] = lxml.html.fromstring(response.content).xpath("//main//form")
    return form


@pytest.mark.parametrize("headers", [{"HX-Request": "true"}, {"X-Requested-With": "XMLHttpRequest"}])
def test_script_request_gets_401_instead_of_redirect(client, headers):
    assert client.get("/saved/").status_code == 302
    assert client.get("/saved/", headers=headers).status_code == 401
    assert client.post("/saved/searches/", headers=headers).status_code == 401


def test_interrupted_post_keeps_repeated_values_and_asks_for_files(client, archivist):
    fields = {"stories": ["1", "2"], "file": SimpleUploadedFile("side-a.vtt", b"WEBVTT")}
    sign_in_form = get_main_form(client.post("/news/following/?page=2", fields))
    response = client.post(sign_in_form.action, dict(sign_in_form.form_values()) | CREDENTIALS)
    form = get_main_form(response)
    assert form.action == "/news/following/?page=2"
    assert form.xpath(".//input[@name='stories']/@value") == ["1", "2"]
    assert "side-a.vtt" in form.text_content()


def test_post_with_password_is_not_retained(client):
    assert client.post("/account/password/", {"old_password": "secret"}).status_code == 302


def test_post_without_csrf_token_is_not_retained():
    response = Client(enforce_csrf_checks=True).post("/saved/searches/", {"query": "q=hay"})
    assert response.status_code == 403
    assert "interrupted_post" not in response.text


def test_invalid_signature_falls_back_to_normal_sign_in(client, archivist):
    assert client.post("/sign-in/", CREDENTIALS | {"interrupted_post": "invalid"}).status_code == 302
