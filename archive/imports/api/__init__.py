"""REST API for batches, source files and media parts."""
