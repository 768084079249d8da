"""Term assignments on segments: prediction, review and undo."""
