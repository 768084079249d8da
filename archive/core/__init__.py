"""Exceptions and HTTP helpers that every app uses. It imports no app."""
