"""The search index, retrieval, ranking, facets and saved items."""
