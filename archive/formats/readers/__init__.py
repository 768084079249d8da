"""Readers, which parse file content into documents, stories and thesauri."""
