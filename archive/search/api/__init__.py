"""The REST API of search and saved items."""
