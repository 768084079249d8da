"""One archive in which each way to close content hides a different surname."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from io import StringIO

from django.core.management import call_command

from archive.indexing.models import Nomination
from archive.jobs import foreground
from archive.news.models import Story
from archive.recordings import transcripts
from archive.recordings.locking import lock_for_update
from archive.recordings.models import BulkChange, BulkChangeItem, Recording, Segment
from archive.search.index.sync import sync_index
from archive.text.offsets import split_words
from archive.thesaurus.models import Facet
from tests.archive.imports.samples import build_silent_wav
from tests.authorization.leaks.fields import GIVEN_NAME, Secret, get_seeded_fields, seed_secret
from tests.support.factories import make_term

SURNAME_PREFIX = "Zyx"
PUBLIC_TEXT = "We did the threshing in August, and the whole harvest went to the mill by the river."
PUBLIC_WORD_COUNT = len(PUBLIC_TEXT.split())
PSEUDONYM = "Mrs Ashgrove"

ALL_FIELDS = get_seeded_fields()
COLLECTION_FIELDS = {label for label in ALL_FIELDS if label.startswith("recordings.Collection.")}
RECORDING_FIELDS = {label for label in ALL_FIELDS if label.startswith("recordings.Recording.")}
LISTING_FIELDS = COLLECTION_FIELDS | {
    f"recordings.Recording.{name}" for name in ("accession", "title", "narrator", "source", "date")
}
# Seeded after the first jobs have run, because those write the rows.
DERIVED_FIELDS = {"news.Story.excerpt", "recordings.TermSource.transcript_phrase"}


def send_request(client, method, path, data=None):
    response = getattr(client, method)(f"/api/v1/{path}", data)
    assert response.status_code < 300, (path, response.content)
    return response


def build_access_update(**fields):
    def apply_restriction(client, recordings, surname):
        for recording in recordings:
            send_request(client, "patch", f"recordings/{recording.pk}/", fields)

    return apply_restriction


def restrict_passage(client, recordings, surname):
    for recording in recordings:
        words = split_words(transcripts.load_unredacted_units(recording))
        indexes = [index for index, word in enumerate(words) if surname.lower() in word.lower()]
        passage = {"first_word": PUBLIC_WORD_COUNT, "end_word": indexes[-1] + 1}
        send_request(client, "post", f"recordings/{recording.pk}/restrictions/", passage)


def restrict_each_mention(client, recordings, surname):
    for recording in recordings:
        for index, word in enumerate(split_words(transcripts.load_unredacted_units(recording))):
            if surname.lower() in word.lower():
                passage = {"first_word": index, "end_word": index + 1}
                send_request(client, "post", f"recordings/{recording.pk}/restrictions/", passage)


def restrict_name(scope, pseudonym=""):
    def apply_restriction(client, recordings, surname):
        for recording in recordings if scope == "recording" else recordings[:1]:
            targets = {"recording": recording.pk, "collection": recording.collection_id}
            rule = {"name": f"{GIVEN_NAME} {surname}", "pseudonym": pseudonym, "reason": f"{surname} asked"}
            target = {scope: targets[scope]} if scope in targets else {}
            send_request(client, "post", "name-restrictions/", rule | target)

    return apply_restriction


@dataclass(frozen=True)
class Scenario:
    name: str
    surname: str
    close: Callable | None
    seeded_fields: set[str]
    has_news: bool = False
    is_spoken: bool = True  # False: the transcript has the name only as a speaker label.
    has_later_import: bool = False
    has_later_correction: bool = False
    row_filters: dict = field(default_factory=dict)


SCENARIOS = [
    # The control: nothing closes it, so every reader must find its surname.
    Scenario("public", "Zyxopen", None, LISTING_FIELDS, has_news=True),
    Scenario("staff-only", "Zyxandor", build_access_update(access="staff"), ALL_FIELDS, has_news=True),
    Scenario("readers-only", "Zyxbeth", build_access_update(access="readers"), ALL_FIELDS),
    Scenario("sealed", "Zyxcomb", build_access_update(sealed=True), ALL_FIELDS - LISTING_FIELDS),
    # A passage restriction covers the passage's segment, not the description or a story's publisher.
    Scenario(
        "passage",
        "Zyxdale",
        restrict_passage,
        ALL_FIELDS - COLLECTION_FIELDS - RECORDING_FIELDS - {"news.Story.source"},
        has_news=True,
        row_filters={Segment: {"first_word": 0}, Story: {"segment__first_word": 0}},
    ),
    # A passage as short as a name is also masked wherever the recording's metadata repeats it.
    Scenario("short-passage", "Zyxeden", restrict_each_mention, ALL_FIELDS - COLLECTION_FIELDS),
    Scenario(
        "name-in-recording",
        "Zyxfield",
        restrict_name("recording"),
        ALL_FIELDS - COLLECTION_FIELDS,
        has_later_correction=True,
    ),
    Scenario(
        "name-in-collection",
        "Zyxgrove",
        restrict_name("collection", PSEUDONYM),
        ALL_FIELDS,
        has_later_import=True,
    ),
    Scenario("name-in-archive", "Zyxholm", restrict_name("archive"), ALL_FIELDS, has_later_import=True),
    Scenario(
        "name-never-spoken",
        "Zyxjorn",
        restrict_name("collection"),
        ALL_FIELDS,
        has_news=True,
        is_spoken=False,
    ),
]


def build_spoken_text(scenario):
    secret = Secret(scenario.surname, "Then")
    return f"{PUBLIC_TEXT} {secret.text} came to help." if scenario.is_spoken else PUBLIC_TEXT


def build_interview(scenario, accession, **fields):
    text = build_spoken_text(scenario)
    boundary = len(text.split())
    return {
        "id": accession,
        "title": "Harvest interview",
        "collection": scenario.name,
        "units": [
            {"text": text, "start": 0, "end": 1, "speaker": f"{GIVEN_NAME} {scenario.surname}"},
            {"text": PUBLIC_TEXT, "start": 1, "end": 2, "speaker": "Ida"},
        ],
        "segments": [
            {"first_word": 0, "end_word": boundary, "labels": ["https://example.org/concept/threshing"]},
            {"first_word": boundary, "end_word": boundary + PUBLIC_WORD_COUNT},
        ],
    } | fields


def build_stories(scenario):
    common = {"file": f"{scenario.name}-news", "date": "1998-03-02", "source": "Courier"}
    texts = [build_spoken_text(scenario), PUBLIC_TEXT]
    return [{"id": f"{scenario.name}-{index}", "text": text} | common for index, text in enumerate(texts)]


def run_import(directory, rows, media_files=None):
    directory.mkdir()
    (directory / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    for name, content in (media_files or {}).items():
        (directory / name).write_bytes(content)
    call_command("import", directory, "--public", "--show-suggestions", stdout=StringIO())


def run_pending_work():
    """Run every queued job, then update the search index."""
    foreground.wait_for_jobs(quiet=True)
    sync_index()


def add_staff_rows(client, user, recording):
    """Create a row in each table that an import leaves empty."""
    segment = recording.segments.first()
    send_request(client, "post", f"segments/{segment.pk}/edit/", {"summary": "Edited"})
    send_request(client, "post", "saved/passages/", {"segment": segment.pk})
    BulkChangeItem.objects.create(
        bulk_change=BulkChange.objects.create(recording_count=1, collection_count=0),
        recording=recording,
        field_name="title",
        previous_revision=0,
        revision=0,
    )
    Nomination.objects.create(label="Mills", facet=Facet.objects.first(), segment=segment, user=user)


class SecretArchive:
    """Every scenario's recordings. They start public, so the index and derived rows hold the secrets."""

    def __init__(self, directory, archivist, staff_client, reader_client):
        self.directory, self.staff_client = directory, staff_client
        self.seeded_fields = set()
        make_term("Threshing")
        make_term("Harvest")
        self.recordings = self.import_recordings()
        for scenario in SCENARIOS:
            add_staff_rows(staff_client, archivist, self.recordings[scenario.name][0])
            self.seed_secrets(scenario, scenario.seeded_fields - DERIVED_FIELDS)
        send_request(staff_client, "post", "thesaurus/draft/")
        foreground.wait_for_jobs(quiet=True)
        for scenario in SCENARIOS:
            self.seed_secrets(scenario, scenario.seeded_fields & DERIVED_FIELDS)
            segment = self.recordings[scenario.name][0].segments.first()
            send_request(reader_client, "post", "saved/passages/", {"segment": segment.pk})
        stories = {"stories": list(Story.objects.values_list("pk", flat=True))}
        send_request(reader_client, "post", "follows/", stories)
        run_pending_work()

    def import_recordings(self):
        rows = [build_interview(scenario, scenario.name) for scenario in SCENARIOS]
        rows += [story for scenario in SCENARIOS if scenario.has_news for story in build_stories(scenario)]
        # The audio says whatever the transcript says.
        media_files = {
            f"{scenario.name}.wav": build_silent_wav(2) + (scenario.surname * scenario.is_spoken).encode()
            for scenario in SCENARIOS
        }
        run_import(self.directory / "first", rows, media_files)
        recordings = {}
        for scenario in SCENARIOS:
            interview = Recording.objects.get(accession=scenario.name)
            news = Recording.objects.filter(accession=f"{scenario.name}-news")
            news.update(collection=interview.collection)
            interview.parts.create(offset=2)  # A part that is only a link.
            recordings[scenario.name] = [interview, *news]
        return recordings

    def seed_secrets(self, scenario, labels):
        for recording in self.recordings[scenario.name] if labels else ():
            self.seeded_fields |= seed_secret(recording, scenario.surname, labels, scenario.row_filters)
            with lock_for_update(recording):  # Increment the revision, which the search index follows.
                pass

    def apply_restrictions(self):
        """Apply each scenario's restriction, then add the text that arrives after a name restriction."""
        later_rows = []
        for scenario in SCENARIOS:
            recordings = self.recordings[scenario.name]
            if scenario.close:
                scenario.close(self.staff_client, recordings, scenario.surname)
            for recording in recordings:
                labels = scenario.seeded_fields & {
                    "recordings.Restriction.reason",
                    "recordings.NameRestriction.reason",
                }
                self.seeded_fields |= seed_secret(recording, scenario.surname, labels)
            text = Secret(scenario.surname, "Later").text
            if scenario.has_later_correction:
                correction = {"text": f"{PUBLIC_TEXT} {text}", "speaker": scenario.surname}
                path = f"recordings/{recordings[0].pk}/transcript/1/"
                send_request(self.staff_client, "post", path, correction)
            if scenario.has_later_import:
                fields = {"title": text, "keywords": [text], "collection": recordings[0].collection.name}
                later_rows.append(build_interview(scenario, f"{scenario.name}-later", **fields))
        run_import(self.directory / "later", later_rows)
