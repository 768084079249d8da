"""Write operations: batches, import, rollback, media, speech recognition and deletion."""
