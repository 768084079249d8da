"""Slow requests and expired sessions for browser tests."""

from django.contrib.sessions.models import Session

PASSWORD = "correct horse battery"


class HeldPosts:
    """Holds the page's POST requests until `release`, so that later clicks overlap them."""

    def __init__(self, page):
        self.routes, self.is_holding = [], True
        page.route("**/*", self.handle_route)

    def handle_route(self, route):
        if self.is_holding and route.request.method == "POST":
            self.routes.append(route)
        else:
            route.continue_()

    def release(self):
        self.is_holding = False
        for route in self.routes:
            route.continue_()


def expire_session():
    Session.objects.all().delete()


def submit_sign_in_dialog(page, password=PASSWORD):
    dialog = page.get_by_role("dialog", name="Sign in to continue")
    dialog.get_by_label("Password").fill(password)
    dialog.get_by_role("button", name="Sign in and continue").click()
