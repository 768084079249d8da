"""Term lookup by URI or label."""

from django.core.exceptions import ValidationError

from archive.thesaurus.models import Term, TermLabel


def find_term(name: str) -> Term:
    """Return the term whose URI, preferred label or other label is `name`, in that order of precedence.

    Raises `ValidationError` if no term or several terms match.
    """
    active_terms = Term.objects.filter(withdrawn=False)
    matches = (
        Term.objects.filter(uri=name)
        or active_terms.filter(label=name)
        or active_terms.filter(label__iexact=name)
        or active_terms.filter(pk__in=TermLabel.objects.filter(text__iexact=name).values("term"))
    )
    if not matches:
        raise ValidationError(f"No term matches “{name}”.", code="unknown")
    if len(matches) > 1:
        uris = ", ".join(term.uri for term in matches[:5])
        raise ValidationError(f"Several terms match “{name}”. Enter the URI of one: {uris}.")
    return matches[0]
