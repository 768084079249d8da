"""This host's Tantivy index. It is derived from the database, and can be deleted at any time."""
