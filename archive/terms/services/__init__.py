"""Changes to the thesaurus, with their effects on assignments and jobs."""
