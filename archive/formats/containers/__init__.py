"""Low-level file containers: compression, text encodings, XML, JSON, tables and media headers."""
