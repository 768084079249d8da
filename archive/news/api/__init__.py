"""The REST API of stories, topics and subscriptions."""
