"""Storage of terms, hierarchies and facets."""
