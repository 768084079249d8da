"""Features of (segment, candidate term) pairs, with one module for each stage of the ranker."""
