"""File formats of the Topic Detection and Tracking (TDT) corpora and evaluations."""
