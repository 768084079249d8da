"""Steps of the deletion tests that run inside an archive's own process, through `earmark shell -c`."""

import json
import os
import signal
from pathlib import Path

from django.core.management import call_command
from django.db import models
from django.db.models.deletion import Collector
from django.utils.module_loading import import_string

import archive
from archive.accounts.models import User
from archive.config import upgrade
from archive.imports.services import deletion
from archive.indexing.models import AssignmentStatus
from archive.indexing.services import decisions
from archive.jobs import foreground
from archive.jobs import services as jobs_services
from archive.jobs.models import Task
from archive.news.models import Topic
from archive.news.services import subscriptions
from archive.recordings.locking import lock_for_update
from archive.recordings.models import NameException, Recording
from archive.recordings.services import restrictions
from archive.recordings.services.restrictions import create_restrictions
from archive.search.index import sync
from archive.search.models import SavedPassage
from archive.terms.services import nominations
from archive.thesaurus.models import Facet, Term
from tests.archive.imports.samples import build_silent_wav
from tests.system.disk_search import SECRET

DEMO = Path(archive.__file__).parent / "demo"
NAME = SECRET.title()
INTERVIEW, NEWS = f"{NAME}-1", f"{NAME}-news"


def read_demo(name, count):
    return [json.loads(line) for line in (DEMO / name).read_text(encoding="utf-8").splitlines()[:count]]


def write_jsonl(path, records):
    path.parent.mkdir(exist_ok=True)
    path.write_text("".join(json.dumps(record) + "\n" for record in records))


def import_files(directory):
    """Import the secret in files of its own, in shared files, in a failed file and in a draft batch."""
    interview, *other_interviews = read_demo("interviews.jsonl", 3)
    interview |= {"id": INTERVIEW, "narrator": f"Ada {NAME}", "collection": f"{NAME} papers"}
    for segment in interview["segments"]:
        segment["text"] = segment["text"].replace(" the ", f" the {SECRET} ") + f" We met Bo {NAME} there."
        segment["keywords"] = [f"{NAME} farm"]
    story, *other_stories = read_demo("news.jsonl", 6)
    story |= {"id": NEWS, "file": NEWS, "title": NAME, "text": f"{SECRET} {story['text']} {SECRET}"}

    shared_directory, dedicated_directory = directory / "shared", directory / f"Ada {NAME}"
    write_jsonl(shared_directory / f"ada_{SECRET} and others.jsonl", [interview, *other_interviews])
    write_jsonl(shared_directory / "news.jsonl", [story, *other_stories])
    (shared_directory / "sheet.csv").write_text(
        f"Accession number,Rights\n{INTERVIEW},{NAME} estate\nDEMO-002,Open\n"
    )
    (shared_directory / f"{INTERVIEW}.wav").write_bytes(build_silent_wav(1) + SECRET.encode())
    write_jsonl(
        dedicated_directory / f"{NAME} corrected.jsonl", [interview | {"description": f"{NAME}, corrected"}]
    )
    call_command("thesaurus", "import", DEMO / "thesaurus.ttl")
    call_command("import", "--public", shared_directory)
    call_command("import", "--public", dedicated_directory)


def create_related_rows(recording, user):
    segment = recording.segments.first()
    create_restrictions(recording, user, [range(recording.word_count - 3, recording.word_count - 2)], SECRET)
    rule = restrictions.create_name_restriction("Mrs Baldwin", user, recording=recording)
    NameException.objects.create(recording=recording, name_restriction=rule, text=SECRET)
    SavedPassage.objects.create(user=user, recording=recording, first_word=0, end_word=5)
    term = Term.objects.exclude(assignments__segment=segment).first()
    decisions.decide_term(segment, term, AssignmentStatus.CONFIRMED, user)
    nominations.create_nomination(user, f"{NAME} moor", Facet.objects.first(), f"{NAME} said so", segment)


def insert_secret_into_text_fields(recording):
    """Append the secret to each free-text field of `recording` and of every row that is deleted with it."""
    collector = Collector(using="default")
    collector.collect([recording])
    rows = [row for group in [*collector.data.values(), *collector.fast_deletes] for row in group]
    for row in rows:
        queryset = type(row)._base_manager.filter(pk=row.pk)
        for field in row._meta.concrete_fields:
            value = queryset.values_list(field.attname, flat=True).get()
            if field.choices or field.unique or field.name == "accession":
                continue
            if isinstance(field, models.CharField | models.TextField):
                queryset.update(**{field.name: f"{SECRET} {value}"[: field.max_length]})
            elif isinstance(field, models.JSONField) and isinstance(value, dict):
                queryset.update(**{field.name: value | {SECRET: SECRET}})
            elif isinstance(field, models.JSONField) and field.name in ("subjects", "keywords", "notes"):
                queryset.update(**{field.name: [*value, SECRET]})
    with lock_for_update(recording):  # Makes the indexer read it again.
        pass


def build_archive(directory):
    import_files(Path(directory))
    user = User.objects.get(username="admin")
    interview, news = Recording.objects.get(accession=INTERVIEW), Recording.objects.get(accession=NEWS)
    call_command("thesaurus", "draft")
    create_related_rows(interview, user)
    subscriptions.create_subscription(user, [news.stories.get().pk], f"{NAME} flood")
    for job_type in ("propose", "train", "label"):
        jobs_services.start_job(job_type)
    finish_jobs()
    Topic.objects.filter(stories__recording=news).update(title=f"{NAME} flood")
    Task.objects.filter(name=INTERVIEW).update(error=f"{SECRET} could not be read")
    for recording in (interview, news):
        insert_secret_into_text_fields(recording)
    sync.sync_index()
    upgrade.copy_database()


def finish_jobs():
    foreground.wait_for_jobs(quiet=True)
    sync.sync_index()


def kill_after_call(dotted_path):
    """Make this process send itself SIGKILL when the function or method at `dotted_path` first returns."""
    owner_path, name = dotted_path.rsplit(".", 1)
    owner = import_string(owner_path)
    function = getattr(owner, name)

    def call_and_kill(*args, **kwargs):
        function(*args, **kwargs)
        os.kill(os.getpid(), signal.SIGKILL)

    setattr(owner, name, call_and_kill)


def delete_recordings():
    for recording in Recording.objects.filter(accession__in=[INTERVIEW, NEWS]):
        deletion.delete_recording(recording, None)
