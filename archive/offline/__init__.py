"""Commands that read files and write JSON Lines. They need no database."""
