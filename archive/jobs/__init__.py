"""Background jobs: the database-backed queue, its workers and its admin pages."""
