"""Parsers for the values and markup that several formats share."""
