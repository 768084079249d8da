"""Writes to terms and facets. They start no jobs; `archive.terms.services` does that."""
