"""Normalized keys for comparing term labels with imported headings and spoken names."""

from functools import lru_cache

from archive.formats.parsing.metadata import list_candidate_labels


@lru_cache(maxsize=50_000)
def build_label_key(label: str) -> str:
    """Return the words of `label` without case, accents or punctuation."""
    from classify.text import fold_text, split_tokens  # Imported late: it loads SciPy.

    return " ".join(split_tokens(fold_text(label)))


def build_heading_keys(heading: str) -> dict[str, str]:
    """Map the key of each label that `heading` or one of its subdivisions may stand for to its spelling."""
    return {build_label_key(text): text for spellings in list_candidate_labels(heading) for text in spellings}
