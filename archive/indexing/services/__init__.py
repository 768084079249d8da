"""Review actions on terms, segment boundaries and transcripts, and their undo."""
