"""Reads of stories and topics, each for one viewer."""
