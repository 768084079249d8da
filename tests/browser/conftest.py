"""A real Chromium against a live server. Any script error or blocked resource fails the test."""

import os
import shutil

import pytest
from playwright.sync_api import sync_playwright

from tests.support.factories import make_client


@pytest.fixture(scope="package")
def browser():
    # Playwright keeps an event loop on this thread, which Django would take for async code.
    with pytest.MonkeyPatch.context() as patch, sync_playwright() as playwright:
        patch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "true")
        names = (os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome")
        yield playwright.chromium.launch(executable_path=next(filter(None, map(shutil.which, names)), None))


@pytest.fixture
def page(browser, live_server):
    with browser.new_context(base_url=live_server.url) as context:
        page, errors = context.new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        page.on("console", lambda line: "Content Security Policy" in line.text and errors.append(line.text))
        yield page
    assert not errors


@pytest.fixture
def sign_in(page, live_server):
    def sign_in(user):
        session = make_client(user).cookies["sessionid"].value
        page.context.add_cookies([{"name": "sessionid", "value": session, "url": live_server.url}])

    return sign_in
