"""Writers, which serialize documents and thesauri."""
