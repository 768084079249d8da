"""Collections, recordings, transcripts, segments and media, with their permissions and redaction."""
