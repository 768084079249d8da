"""Tokenization, query parsing, highlighting, name matching and word offsets. Imports no Django."""

from archive.text.highlighter import TextRun, find_match_ranges, select_excerpt_range, split_into_runs
from archive.text.query_parser import MAX_QUERY_LENGTH, ParsedQuery, Phrase, parse_query, remove_stop_words

__all__ = [
    "MAX_QUERY_LENGTH",
    "ParsedQuery",
    "Phrase",
    "TextRun",
    "find_match_ranges",
    "parse_query",
    "remove_stop_words",
    "select_excerpt_range",
    "split_into_runs",
]
