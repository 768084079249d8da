"""HTML pages for browsing and managing the thesaurus."""
