"""Serializers of tokens and audit log entries."""

from typing import Any

from rest_framework import serializers

from archive.accounts.models import AuditLogEntry, Token


class TokenSerializer(serializers.ModelSerializer[Token]):
    issued_key = ""
    key = serializers.CharField(read_only=True, default="", help_text="Returned only on creation.")

    class Meta:
        model = Token
        fields = ["id", "name", "created", "key"]
        extra_kwargs = {"created": {"source": "created_at"}}

    def create(self, validated_data: dict[str, Any]) -> Token:
        token, self.issued_key = Token.issue_for_user(self.context["request"].user, **validated_data)
        return token

    def to_representation(self, instance: Token) -> dict[str, Any]:
        return super().to_representation(instance) | {"key": self.issued_key}


class AccessChangeSerializer(serializers.ModelSerializer[AuditLogEntry]):
    class Meta:
        model = AuditLogEntry
        fields = ["when", "by", "subject", "change"]
        extra_kwargs = {"when": {"source": "created_at"}, "by": {"source": "user"}}
