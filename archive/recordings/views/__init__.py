"""The HTML pages and media responses of the recordings app."""
