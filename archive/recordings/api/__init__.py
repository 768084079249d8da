"""The REST API for recordings, collections and restrictions."""
