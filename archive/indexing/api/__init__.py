"""REST API for review actions, suggestions, quality metrics and trained models."""
