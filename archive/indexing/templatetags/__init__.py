"""Template tags of the indexing app."""
