"""Read queries for term assignments, suggestions, the review queue and quality metrics."""
