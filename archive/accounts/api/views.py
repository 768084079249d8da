"""API views for tokens and the audit log."""

from django.db.models import QuerySet
from rest_framework import generics
from rest_framework.permissions import IsAuthenticated

from archive.accounts.api.serializers import AccessChangeSerializer, TokenSerializer
from archive.accounts.models import AuditLogEntry, Token
from archive.accounts.permissions import IsArchivist


class BaseTokenView(generics.GenericAPIView[Token]):
    permission_classes = [IsAuthenticated]
    serializer_class = TokenSerializer

    def get_queryset(self) -> QuerySet[Token]:
        return Token.objects.filter(user=self.request.user.pk)


class TokenList(BaseTokenView, generics.ListCreateAPIView[Token]):
    """List or create the current user's API tokens."""


class TokenDetail(BaseTokenView, generics.DestroyAPIView[Token]):
    """Revoke one of the current user's API tokens."""

    def perform_destroy(self, instance: Token) -> None:
        instance.revoke(self.request.user)


class AuditLogList(generics.ListAPIView[AuditLogEntry]):
    """List the changes to permissions and restrictions, newest first."""

    permission_classes = [IsArchivist]
    serializer_class = AccessChangeSerializer
    queryset = AuditLogEntry.objects.all()
