"""REST API for reading segments, transcripts, evidence and citations."""
