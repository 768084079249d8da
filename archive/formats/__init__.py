"""Readers and writers that convert between file content and dataclasses. Imports no Django."""
