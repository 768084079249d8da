"""Export of recordings and the thesaurus. The app has no models."""
