import random
from importlib import import_module
from types import SimpleNamespace

import pytest
from django.db import connection

from archive.core.exceptions import ConflictError
from archive.formats.documents import DocumentRestriction
from archive.imports.services import batches, changeset, rollback
from archive.indexing.models import Assignment, ReviewAction
from archive.indexing.services import corrections
from archive.indexing.services.undo import undo_action
from archive.jobs import foreground
from archive.jobs.models import Job
from archive.recordings.models import Collection, Recording, Transcript
from archive.recordings.services import metadata, restrictions
from archive.recordings.services.restrictions import create_restrictions, delete_restriction
from archive.search.models import SavedPassage
from tests.archive.imports.samples import (
    FARM_TEXT,
    HARBOR_TEXT,
    SCHOOL_TEXT,
    build_jsonl,
    build_silent_wav,
    build_upload,
    get_decisions,
    get_recording,
    get_text,
    list_stored_files,
    undo_batch,
)
from tests.support.factories import make_client, make_term
from tests.support.migrations import revert_model_renames

VOCABULARY = f"{FARM_TEXT} {SCHOOL_TEXT} {HARBOR_TEXT} Quill".split()
POSITION_FIELDS = ("pk", "first_word", "end_word", "start", "end")


def capture_state():
    recording = get_recording()
    return {
        "recording": Recording.objects.values("title", "word_count", "duration", "edited_fields").get(),
        "transcript": Transcript.objects.values("units", "word_times", "extra").get(),
        "segments": list(
            recording.segments.values_list(*POSITION_FIELDS, "title", "pinned", "reviewed", "is_redacted")
        ),
        "restrictions": list(
            recording.restrictions.filter(name_restriction=None).values_list(
                *POSITION_FIELDS, "is_unanchored"
            )
        ),
        "name matches": list(
            recording.restrictions.exclude(name_restriction=None).values_list(*POSITION_FIELDS[1:])
        ),
        "saved": list(SavedPassage.objects.values_list(*POSITION_FIELDS)),
        "decisions": set(Assignment.objects.values_list("segment", "term", "status")),
        "parts": list(recording.parts.values()),
        "originals": list(recording.source_files.values_list("pk")),
    }


def list_segments():
    return [row | {"revision": None} for row in get_recording().segments.values()]


def generate_text(rng):
    return " ".join(rng.choices(VOCABULARY, k=rng.randint(8, 20)))


def generate_file(rng, texts, term_uris):
    """Return JSON Lines with index points, or plain text."""
    if rng.random() < 0.4:
        return build_upload("OH-1.txt", "\n\n".join(texts))
    step = rng.randint(5, 15)
    points = [
        {
            "text": text,
            "start": index * step,
            "end": (index + 1) * step,
            "title": f"Point {rng.randrange(99)}",
        }
        | ({"labels": [rng.choice(term_uris)]} if rng.random() < 0.5 else {})
        for index, text in enumerate(texts)
    ]
    return build_upload("OH-1.jsonl", build_jsonl("OH-1", *points, title=f"Title {rng.randrange(99)}"))


def mutate_texts(rng, texts):
    index = rng.randrange(len(texts))
    return rng.choice(
        [
            texts[: index + 1],
            texts[index:],
            [*texts[:index], generate_text(rng), *texts[index:]],
            [" ".join(word for word in text.split() if rng.random() < 0.8) or text for text in texts],
            rng.sample(texts, len(texts)),
            [generate_text(rng) for _ in range(rng.randint(1, 12))],
        ]
    )


def test_undo_deletes_new_recordings_and_files_after_jobs_ran(run_import, home, archivist):
    make_term("Wheat")
    batch = run_import(
        {"OH-1.txt": FARM_TEXT, "OH-1.wav": build_silent_wav(1), "news.jsonl": '{"id": "1", "text": "Rain."}'}
    ).batch
    foreground.wait_for_jobs(quiet=True)
    assert undo_batch(batch, archivist) == []
    assert not Recording.objects.exists()
    assert not [path for path in list_stored_files(home) if path.parent.name == "uploads"]
    with pytest.raises(ConflictError):
        undo_batch(batch, archivist)


def test_undo_skips_edited_recording_and_retains_source_file(run_import, archivist):
    batch = run_import({"a.jsonl": build_jsonl("OH-1") + build_jsonl("OH-2", HARBOR_TEXT)}).batch
    metadata.update_metadata(get_recording(), archivist, title="Harvest")
    assert undo_batch(batch, archivist) == list(Recording.objects.all()) == [get_recording()]
    assert get_recording().source_files.get().file.read().startswith(b'{"id": "OH-1"')


def test_undo_restores_updated_data_but_retains_stricter_access(run_import, home, archivist):
    wheat_uri, schools_uri = make_term("Wheat").uri, make_term("Schools").uri
    run_import(
        {
            "a.jsonl": build_jsonl(
                "OH-1", {"text": FARM_TEXT, "labels": [wheat_uri]}, SCHOOL_TEXT, title="Harvest"
            )
        },
        "--public",
    )
    segments = list_segments()
    revised = build_jsonl(
        "OH-1",
        {"text": f"Well. {FARM_TEXT} {SCHOOL_TEXT}", "labels": [schools_uri]},
        title="Wrong",
        access="staff",
    )
    batch = run_import({"a.jsonl": revised, "OH-1.wav": build_silent_wav(1)}).batch
    assert get_decisions(get_recording()) == {("Schools", "confirmed")}
    undo_batch(batch, archivist)
    assert (get_recording().title, get_recording().access, get_text(get_recording())) == (
        "Harvest",
        "staff",
        f"{FARM_TEXT} {SCHOOL_TEXT}",
    )
    assert (list_segments(), get_decisions(get_recording())) == (segments, {("Wheat", "confirmed")})
    assert (get_recording().parts.count(), len(list_stored_files(home))) == (0, 1)


def test_undo_enqueues_one_model_invalidation_job(run_import, archivist):
    undo_batch(
        run_import(
            {
                "a.jsonl": build_jsonl("OH-1")
                + build_jsonl("OH-2", HARBOR_TEXT)
                + build_jsonl("OH-3", SCHOOL_TEXT)
            }
        ).batch,
        archivist,
    )
    assert Job.objects.filter(kind="train", options__has_key="forget").count() == 1


@pytest.mark.parametrize("seed", range(15))
def test_undo_restores_state_before_each_import(db, archivist, seed):
    rng = random.Random(seed)
    term_uris = [make_term(label).uri for label in ("Wheat", "Schools", "Fishing")]
    texts = [generate_text(rng) for _ in range(8)]
    recording = batches.import_file(generate_file(rng, texts, term_uris), archivist).recording
    for _ in range(3):
        first, end = sorted(rng.sample(range(recording.word_count + 1), 2))
        SavedPassage.objects.create(user=archivist, recording=recording, first_word=first, end_word=end)
        create_restrictions(recording, archivist, [range(first, min(end, first + 9))])
    restrictions.create_name_restriction("Quill", archivist, recording=recording)
    history = []
    for _ in range(3):
        expected, texts = capture_state(), mutate_texts(rng, texts)
        file = (
            generate_file(rng, texts, term_uris)
            if rng.random() < 0.8
            else build_upload(f"{len(history)}.wav", build_silent_wav(99))
        )
        history.append(
            (
                batches.import_file(
                    file, archivist, recording=get_recording(), confirm_replacement=True
                ).batch,
                expected,
            )
        )
    assert capture_state() != history[0][1]
    for batch, expected in reversed(history):
        rollback.roll_back_batch(batch, archivist, lambda completed, total: None)
        assert capture_state() == expected


def test_undo_restores_segments_after_resegmentation(run_import, archivist):
    texts = [generate_text(random.Random(seed)) for seed in range(120)]
    run_import({"OH-1.txt": "\n\n".join(texts)})
    foreground.wait_for_jobs(quiet=True)
    expected = capture_state()
    batch = run_import({"OH-1.txt": "\n\n".join(texts[:90])}).batch
    foreground.wait_for_jobs(quiet=True)
    assert capture_state()["segments"] != expected["segments"]
    undo_batch(batch, archivist)
    assert capture_state() == expected


def test_skipped_recording_can_be_undone_later(run_import, archivist):
    batch = run_import({"a.jsonl": build_jsonl("OH-1") + build_jsonl("OH-2", HARBOR_TEXT)}).batch
    [restriction] = create_restrictions(get_recording(), archivist, [range(2)])
    assert undo_batch(batch, archivist) == [get_recording()]
    assert "Undo the skipped recordings" in make_client(archivist).get(batch.get_absolute_url()).text
    delete_restriction(restriction, archivist)
    assert undo_batch(batch, archivist) == []
    assert not Collection.objects.exists()
    with pytest.raises(ConflictError):
        batches.undo_batch(batch, archivist)


def test_undo_does_not_restore_older_review_action_that_was_undone(run_import, archivist):
    """The batch's snapshot has the edited title, so a rollback would reapply the undone edit."""
    run_import({"a.jsonl": build_jsonl("OH-1", {"text": FARM_TEXT, "title": "Farm"})})
    corrections.edit_segment(get_recording().segments.get(), {"title": "Mistake"}, archivist, expected={})
    batch = run_import({"OH-1.txt": f"Well. {FARM_TEXT}"}).batch
    undo_action(ReviewAction.objects.get(), archivist)
    assert undo_batch(batch, archivist) == [get_recording()]
    assert get_recording().segments.get().title == "Farm"

    source_file = get_recording().source_files.get(name="a.jsonl")
    earlier_file = build_upload(source_file.name, source_file.file.read())
    batches.import_file(earlier_file, archivist, recording=get_recording())
    assert (get_text(get_recording()), get_recording().segments.get().title) == (FARM_TEXT, "Farm")


def test_name_matches_do_not_block_undo(run_import, archivist):
    batch = run_import({"OH-1.txt": f"Ada Quill came. {FARM_TEXT}"}).batch
    restrictions.create_name_restriction("Ada Quill", archivist)
    assert get_recording().restrictions.exists()
    assert undo_batch(batch, archivist) == []


def test_undo_removes_media_duration(run_import, archivist):
    run_import({"OH-1.txt": FARM_TEXT})
    undo_batch(run_import({"OH-1.wav": build_silent_wav(2)}).batch, archivist)
    assert get_recording().duration is None


def test_undo_retains_preexisting_collection(run_import, archivist):
    Collection.objects.create(name="Farms")
    undo_batch(run_import({"OH-1.txt": FARM_TEXT}, "--collection", "Farms").batch, archivist)
    assert Collection.objects.get().name == "Farms"


def test_undo_hides_suggestions_when_last_batch_is_undone(run_import, archivist):
    run_import({"OH-1.txt": FARM_TEXT}, "--collection", "Farms")
    flags = ("--collection", "Farms", "--show-suggestions")
    first, second = (
        run_import({"OH-2.txt": SCHOOL_TEXT}, *flags).batch,
        run_import({"OH-3.txt": HARBOR_TEXT}, *flags).batch,
    )
    undo_batch(first, archivist)
    assert get_recording().collection.show_suggestions
    metadata.update_metadata(get_recording("OH-3"), archivist, title="Edited, so that undo skips it")
    undo_batch(second, archivist)
    assert not get_recording().collection.show_suggestions


def test_undo_retains_suggestions_that_were_already_shown(run_import, archivist):
    Collection.objects.create(name="Farms", show_suggestions=True)
    undo_batch(
        run_import({"OH-1.txt": FARM_TEXT}, "--collection", "Farms", "--show-suggestions").batch, archivist
    )
    assert Collection.objects.get().show_suggestions


def test_restriction_digest_matches_stored_value():
    hashed_fields = changeset.get_hashed_fields(DocumentRestriction(8, 10, reason="Family"))
    assert changeset.compute_digest("restriction", hashed_fields) == "45e99f57bbaa6c40"


def test_migrated_batch_can_be_undone(run_import, archivist):
    wheat_term, schools_term = make_term("Wheat"), make_term("Schools")
    run_import(
        {
            "a.jsonl": build_jsonl("OH-1", {"text": FARM_TEXT, "labels": [wheat_term.uri]}, title="Harvest"),
            "OH-1.wav": build_silent_wav(1),
        }
    )
    expected, segment = capture_state(), get_recording().segments.get()
    unversioned_snapshot = {
        "fields": {"title": "Harvest"},
        "extra": {},
        "units": [{"text": FARM_TEXT, "start": None, "end": None, "speaker": "", "word_times": None}],
        "parts": list(get_recording().parts.values()),
        "index": {
            "segments": list(get_recording().segments.values()),
            "decisions": [[segment.pk, wheat_term.pk, "confirmed"]],
        },
    }
    revised = build_jsonl("OH-1", {"text": f"Well. {FARM_TEXT}", "labels": [schools_term.uri]}, title="Wrong")
    batch = run_import({"a.jsonl": revised}, "--show-suggestions").batch
    batch.results.update(snapshot=unversioned_snapshot)
    batch.suggestion_collections.clear()
    migration = import_module("archive.imports.migrations.0004_versioned_import_snapshots")
    with revert_model_renames() as apps:
        for operation in migration.Migration.operations:
            operation.code(apps, SimpleNamespace(connection=connection))
    rollback.roll_back_batch(batch, archivist, lambda completed, total: None)
    assert (get_text(get_recording()), get_decisions(get_recording())) == (
        FARM_TEXT,
        {("Wheat", "confirmed")},
    )
    assert capture_state() == expected
    assert not get_recording().collection.show_suggestions
