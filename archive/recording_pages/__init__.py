"""The recording page, its read API and citations."""
