"""Routes of the accounts pages and API."""

from django.contrib.auth import views as auth_views
from django.urls import path

from archive.accounts import views

urlpatterns = [
    path("sign-in/", auth_views.LoginView.as_view(template_name="accounts/sign_in.html"), name="login"),
    path("sign-out/", auth_views.LogoutView.as_view(), name="logout"),
    path("account/", views.account_detail, name="account"),
    path("account/password/", views.ChangePasswordView.as_view(), name="password"),
    path("account/password/<uidb64>/<token>/", views.SetPasswordView.as_view(), name="password-link"),
    path("account/tokens/<int:pk>/revoke/", views.revoke_token, name="token-revoke"),
    path("preview/", views.start_preview, name="preview"),
    path("preview/end/", views.end_preview, name="preview-end"),
]
