"""The REST API of terms, facets and nominations."""
