"""Training, evaluation, storage and application of the term classifier."""
