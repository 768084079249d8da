"""Creates rows and clients for tests."""

from itertools import count

from django.utils.text import slugify
from rest_framework.test import APIClient

from archive.formats.documents import Unit
from archive.indexing.models import Assignment
from archive.jobs import foreground
from archive.jobs import services as jobs_services
from archive.recordings import transcripts
from archive.recordings.locking import lock_for_update
from archive.recordings.models import Collection, Recording
from archive.text.offsets import iter_units_with_offsets
from archive.thesaurus.models import BroaderRelation, Facet, Term, ThesaurusVersion

recording_numbers = count(1)


def make_term(label, facet="concept", *, synonyms=(), parent=None, hierarchy="broader", **fields):
    Facet.objects.ensure_defaults()
    uri = f"https://example.org/{facet}/{slugify(label)}"
    term = Term.objects.create(uri=uri, label=label, facet=Facet.objects.get(slug=facet), **fields)
    term.labels.create(text=label, kind="preferred")
    for synonym in synonyms:
        term.labels.create(text=synonym)
    if parent:
        BroaderRelation.objects.create(child=term, parent=parent, hierarchy=hierarchy)
    ThesaurusVersion.rotate_cache_key()
    return term


def make_recording(*texts, access="public", suggestions=True, segmented=True, **fields):
    """Create a recording with one unit, and one segment, for each string or `Unit` in `texts`."""
    name = "Open collection" if suggestions else "Careful collection"
    collection = Collection.objects.get_or_create(name=name, defaults={"show_suggestions": suggestions})[0]
    number = next(recording_numbers)
    defaults = {"accession": f"T-{number}", "title": f"Interview {number}", "collection": collection}
    recording = Recording.objects.create(access=access, **defaults | fields)
    units = [text if isinstance(text, Unit) else Unit(text) for text in texts]
    with lock_for_update(recording):
        transcripts.save_units(recording, units)
        for first, unit in iter_units_with_offsets(units) if segmented else ():
            end_word = first + len(unit.text.split())
            recording.segments.create(first_word=first, end_word=end_word, start=unit.start, end=unit.end)
    return recording


def make_assignment(segment, term, status="confirmed", score=None):
    with lock_for_update(segment.recording) as recording:
        score = 0.5 if score is None and status == "suggested" else score
        Assignment.objects.create(
            segment=segment, term=term, status=status, score=score, revision=recording.revision
        )
        if status != "suggested":
            recording.segments.filter(pk=segment.pk).update(pinned=True)


def run_job(kind, **scope):
    """Run a job and its follow-up jobs in this process, and return it."""
    job = jobs_services.start_job(kind, **scope)
    foreground.wait_for_jobs(quiet=True)
    job.refresh_from_db()
    return job


def make_client(user=None):
    """Return a client for pages and the API, with a session for `user` if one is given."""
    client = APIClient()
    if user:
        client.force_login(user, "django.contrib.auth.backends.ModelBackend")
    return client
