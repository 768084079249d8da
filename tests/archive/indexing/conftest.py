"""A training corpus whose texts contain no term label, so only a trained model can predict its terms."""

from types import SimpleNamespace

import pytest

from archive.recordings.models import Segment
from tests.support.factories import make_assignment, make_recording, make_term

TEXTS = {
    "Alpha": "We pitched the bundles into the separator and the steam engine ran until dark",
    "Beta": "The teacher rang the bell and we copied sums onto our slates every morning",
    "Gamma": "Mother baked loaves and put up peaches in jars for the cellar shelves",
}


@pytest.fixture
def corpus(db):
    terms = {name: make_term(name) for name in TEXTS}

    def add_recordings(recording_count, labels=terms, **fields):
        recordings = [make_recording(*TEXTS.values(), **fields) for _ in range(recording_count)]
        for recording in recordings:
            for segment, term in zip(recording.segments.all(), labels.values(), strict=True):
                make_assignment(segment, term)
        Segment.objects.filter(recording__in=recordings).update(reviewed=True)
        return recordings

    return SimpleNamespace(terms=terms, texts=TEXTS, add_recordings=add_recordings)
