"""Pages, API and commands for browsing and managing the thesaurus."""
