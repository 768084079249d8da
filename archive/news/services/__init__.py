"""Writes to stories, topics and subscriptions."""
