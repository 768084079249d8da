"""Read queries for batch reports and source files."""

from collections import Counter
from collections.abc import Iterable

from django.db.models import Case, Count, Q, QuerySet, When
from django.template.defaultfilters import pluralize

from archive.accounts.models import Viewer
from archive.imports.models import ImportBatch, ImportResult, SourceFile
from archive.recordings.models import Permission, Recording


def format_count(count: int, noun: str) -> str:
    return f"{count:,} {noun}{pluralize(count)}"


def list_results(batch: ImportBatch) -> QuerySet[ImportResult]:
    """Return the results of `batch`: failures first, then ordered by accession number."""
    results = batch.results.select_related("upload__batch", "recording").defer("snapshot")
    return results.order_by(
        Case(When(result=ImportResult.Result.FAILED, then=0), default=1), "accession", "pk"
    )


def find_pairable_upload_ids(batch: ImportBatch, results: Iterable[ImportResult]) -> set[int]:
    """Return the ids of the uploads in `results` that can be paired, or whose pair can be cleared."""
    result_counts = Counter(batch.results.values_list("upload", flat=True))
    return {
        result.upload_id
        for result in results
        if result_counts[result.upload_id] == 1
        and result.upload.is_pairable
        and (result.upload.accession or not result.is_news)
    }


def annotate_counts(batches: QuerySet[ImportBatch]) -> QuerySet[ImportBatch]:
    return batches.annotate(
        recording_count=Count("results__recording", distinct=True),
        failure_count=Count("results", filter=Q(results__result=ImportResult.Result.FAILED)),
    ).order_by("-pk")


def count_results(batch: ImportBatch) -> dict[str, int]:
    """Return the number of recordings for each result. Each failed file or row counts separately."""
    result_by_key: dict[str | int, str] = {}
    precedence = ImportResult.Result.values
    for pk, accession, result in batch.results.values_list("pk", "accession", "result"):
        result_by_key[accession or pk] = min(
            result, result_by_key.get(accession, result), key=precedence.index
        )
    counts = Counter(result_by_key.values())
    return {result: counts[result] for result in precedence}


def format_result_counts(batch: ImportBatch) -> str:
    return ", ".join(
        f"{count:,} {ImportResult.Result(result).label}"
        for result, count in count_results(batch).items()
        if count
    )


def list_source_files(viewer: Viewer) -> QuerySet[SourceFile]:
    """Return the source files for which `viewer` may edit every recording that shares the file."""
    editable = Recording.objects.visible_to(viewer, Permission.EDIT)
    return SourceFile.objects.exclude(
        file__in=SourceFile.objects.exclude(recording__in=editable).values("file")
    )
