"""Determines each table's type, and the recording that each transcript, media file and sheet row is for."""

import re
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import count
from pathlib import PurePath

from django.db.models import Q, QuerySet

from archive.formats.containers import tables
from archive.formats.documents import Document
from archive.formats.exceptions import FormatError
from archive.formats.readers import sheets, tabular
from archive.formats.readers.dispatch import describe_unsupported_suffix
from archive.formats.readers.tabular import TableType
from archive.imports.models import SourceFile, Upload
from archive.imports.services.transcripts import are_similar
from archive.recordings import transcripts
from archive.recordings.models import Recording

FILE_KIND_SUFFIX_PATTERN = re.compile(
    r"(-(transcripts?|transcription|captions?|subtitles?|audio|video|master|access))+$"
)
GENERIC_NAME_PATTERN = re.compile(
    "transcript|transcription|captions|interview|recording|audio|video|tape", re.IGNORECASE
)
PART_NUMBER_PATTERN = re.compile(
    r"([\W_]+(tape|part|pt|side|reel|disc|disk|cd|cassette|session)[\W_]*(\d+[ab]?|[a-d])([\W_]*of[\W_]*\d+)?)+$",
    re.IGNORECASE,
)
TRAILING_NUMBER_PATTERN = re.compile(r"-(\d{1,2}[ab]?|[a-d])$|(?<=\d)[a-d]$")
TABLE_SUFFIXES = (*tables.TABLE_SUFFIXES, *tabular.TEXT_SUFFIXES)


def get_stem(name: str) -> str:
    return PurePath(name.replace("\\", "/").removesuffix(".gz")).stem


def get_pairing_name(upload: Upload) -> str:
    """Return the file's stem, or its directory's name if the stem is generic, such as `transcript`."""
    name, directory_name = get_stem(upload.name), PurePath(upload.name).parent.name.removesuffix(".zip")
    is_part_number = upload.role == Upload.Role.MEDIA and PART_NUMBER_PATTERN.fullmatch(f" {name}")
    is_generic = is_part_number or GENERIC_NAME_PATTERN.fullmatch(name)
    return directory_name if directory_name and is_generic else name


def strip_part_number(name: str) -> str:
    """Return `name` without a trailing part number: `OH-12` for `OH-12 tape 2`."""
    return PART_NUMBER_PATTERN.sub("", name) or name


def normalize_name(name: str) -> str:
    """Return a comparison key that is equal for `OH 012`, `oh_012` and `OH-012 transcript`."""
    return FILE_KIND_SUFFIX_PATTERN.sub("", "-".join(re.findall(r"[^\W_]+", name.casefold()))) or name


def get_base_key(name: str) -> str:
    """Return the comparison key of `name` without its part number."""
    return normalize_name(strip_part_number(name))


def get_natural_sort_key(upload: Upload) -> list[str]:
    """Return a key that sorts `part 2` before `part 10`."""
    return [
        part.zfill(20) if part.isdecimal() else part for part in re.split(r"(\d+)", upload.name.casefold())
    ]


def read_sheet(upload: Upload, data: bytes) -> sheets.MetadataSheet:
    mapping, suffix = upload.batch.columns, PurePath(upload.name).suffix.lower()
    if not tabular.is_table(upload.name, data):
        raise FormatError(describe_unsupported_suffix(suffix))
    # `mapping` may name columns of another sheet, or of a file that was one until its type was set.
    possible_sheets = (
        upload.batch.uploads.filter(Q(role=Upload.Role.SHEET) | ~Q(file_type="")) if mapping else ()
    )
    if len(possible_sheets) > 1:
        sheet_columns = sheets.read_sheet(upload.name, data).columns
        mapping = {column: field for column, field in mapping.items() if column in sheet_columns}
    return sheets.read_sheet(upload.name, data, mapping)


def list_accessions() -> set[str]:
    """Return the accession numbers that a file or a row can be paired with."""
    recordings = Recording.objects.exclude(kind=Recording.Kind.NEWSWIRE).order_by()
    return set(recordings.values_list("accession", flat=True))


def get_row_identifier(row: sheets.SheetRow) -> str:
    return row.document.id or next(map(get_stem, row.files), "")


@dataclass
class UploadedRow:
    """Row `number` of the metadata sheet `sheet`."""

    sheet: Upload
    number: int
    document: Document

    @property
    def is_restricted(self) -> bool:
        return self.document.access not in (None, "public")


class AccessionResolver:
    """Resolves files to accession numbers. Add sheets first, then resolve transcripts, then media files."""

    def __init__(self, uploads: Sequence[Upload]) -> None:
        self.uploads, self.stored_accessions = uploads, list_accessions()
        self.stored_accession_by_key = {
            normalize_name(accession): accession for accession in sorted(self.stored_accessions)
        }
        self.batch_accessions_by_key: dict[str, set[str]] = defaultdict(set)
        self.rows: dict[str, list[UploadedRow]] = {}
        self.unmapped_columns: dict[Upload, list[str]] = {}  # By sheet, until they are reported.
        self.failed_keys: set[str] = set()
        self.transcript_keys: dict[str, set[str]] = defaultdict(set)  # By accession number.
        self.first_transcripts: dict[str, Upload] = {}  # By accession number.
        self.continuations: set[Upload] = set()  # Transcripts that may be a recording's next part.
        # The keys of numbered transcripts, by their base key.
        self.numbered_series: dict[str, set[str]] = defaultdict(set)
        for name in (get_pairing_name(upload) for upload in uploads if upload.role == Upload.Role.TRANSCRIPT):
            if strip_part_number(name) != name:
                self.numbered_series[get_base_key(name)].add(normalize_name(name))

    def add_sheet(self, upload: Upload, sheet: sheets.MetadataSheet) -> None:
        self.unmapped_columns[upload] = [
            column for column, field in sheet.columns.items() if not (field or sheets.get_ohms_name(column))
        ]
        for row in sheet.rows:
            accession = self.get_canonical_accession(get_row_identifier(row))
            self.rows.setdefault(accession, []).append(UploadedRow(upload, row.number, row.document))
            self.register_names(accession, *map(get_stem, row.files))

    def add_failure(self, upload: Upload) -> None:
        name = get_pairing_name(upload)
        self.failed_keys |= {normalize_name(name), get_base_key(name)}

    def register_names(self, accession: str, *names: str) -> None:
        for name in filter(None, (accession, *names)) if accession else ():
            self.batch_accessions_by_key[normalize_name(name)].add(accession)

    def get_canonical_accession(self, name: str) -> str:
        """Return the stored accession number that matches `name`, or else `name`."""
        if name in self.stored_accessions:
            return name
        return self.stored_accession_by_key.get(normalize_name(name), name)

    @cached_property
    def manual_accessions(self) -> dict[str, str]:
        """The accession numbers that staff typed, by key, spelled like a matching unpaired file's name."""
        accession_by_key = {
            normalize_name(upload.accession): upload.accession
            for upload in reversed(self.uploads)
            if upload.accession
        }
        names = (
            get_pairing_name(upload)
            for upload in reversed(self.uploads)
            if upload.is_pairable and not upload.accession
        )
        return accession_by_key | {
            normalize_name(name): name for name in names if normalize_name(name) in accession_by_key
        }

    def resolve_manual_pair(self, upload: Upload) -> str:
        """Return the accession number that `upload.accession` matches, ignoring case and separators."""
        accession = upload.accession
        if not accession or accession in self.stored_accessions or accession in self.rows:
            return accession
        key = normalize_name(accession)
        return self.find_in_batch(key) or self.stored_accession_by_key.get(key) or self.manual_accessions[key]

    def find_in_batch(self, *keys: str, rows_only: bool = False) -> str:
        """Return the accession number of the first of `keys` that this batch has, or an empty string."""
        for key in keys:
            candidates = sorted(
                accession
                for accession in self.batch_accessions_by_key.get(key, ())
                if accession in self.rows or not rows_only
            )
            if len(candidates) > 1:
                raise FormatError(f"it could belong to {' or '.join(candidates[:3])}; pair it with one")
            if candidates:
                return candidates[0]
        return ""

    @cached_property
    def unpaired_restricted_accessions(self) -> set[str]:
        """Accession numbers of restricted rows that match neither a stored recording nor a file name."""
        keys = {normalize_name(get_pairing_name(upload)) for upload in self.uploads} | set(
            self.manual_accessions
        )
        paired = self.stored_accessions.union(*(self.batch_accessions_by_key.get(key, ()) for key in keys))
        return {
            accession
            for accession, rows in self.rows.items()
            if accession not in paired and any(row.is_restricted for row in rows)
        }

    def list_unpaired_restricted_rows(self, written_accessions: set[str]) -> list[Document]:
        return [
            row.document
            for accession in self.unpaired_restricted_accessions - written_accessions
            for row in self.rows[accession]
        ]

    def should_import_without_file(self, accession: str) -> bool:
        """Return whether rows without a file are imported. A sheet may list an entire catalog."""
        if accession in self.stored_accessions or all(
            upload.role == Upload.Role.SHEET for upload in self.uploads
        ):
            return True
        links = (part.url for row in self.rows[accession] for part in row.document.parts)
        return any(links) or any(row.is_restricted for row in self.rows[accession])

    def resolve_transcripts(self, upload: Upload, documents: Sequence[Document]) -> list[str]:
        is_only_document = len(documents) == 1
        if upload.accession and not is_only_document:
            raise FormatError(
                "it does not contain exactly one transcript, so it cannot be paired with one recording"
            )
        if upload.batch.is_replacement:
            return [upload.accession]
        accessions = [
            self.resolve_transcript(upload, document, is_only_document=is_only_document)
            for document in documents
        ]
        for accession, document in zip(accessions, documents, strict=True):
            first_upload = self.first_transcripts.setdefault(accession, upload)
            if first_upload != upload and (
                upload.accession or first_upload.accession or accession in self.rows
            ):
                document.warnings.append(
                    f"{first_upload.base_name} is also paired with {accession}, so the two files become one "
                    "recording. If they are different interviews, pair each with its own accession number."
                )
            media_names = [get_stem(part.file_name) for part in document.parts]
            self.register_names(accession, *media_names, get_pairing_name(upload) if is_only_document else "")
        return accessions

    def resolve_transcript(self, upload: Upload, document: Document, *, is_only_document: bool) -> str:
        """Return the accession number for `document`. Raises `FormatError` if it is ambiguous or taken."""
        name = get_pairing_name(upload)
        is_id_from_name = is_only_document and document.id == get_stem(upload.name)
        keys = [normalize_name(document.id)]
        if is_only_document:
            keys += [normalize_name(name), get_base_key(name)]
        row_accession = ""
        if not upload.accession:
            row_accession = (
                document.id if document.id in self.rows else self.find_in_batch(*keys, rows_only=True)
            )
        is_in_series = (
            is_id_from_name
            and strip_part_number(name) != name
            and len(self.numbered_series[get_base_key(name)]) > 1
        )
        paired_accession = (
            self.resolve_manual_pair(upload)
            or row_accession
            or (self.get_canonical_accession(strip_part_number(name)) if is_in_series else "")
        )
        identifier = name if is_id_from_name else document.id
        # Another file may have been paired with this one.
        if not paired_accession and (key := normalize_name(identifier)) in self.manual_accessions:
            paired_accession = self.find_in_batch(key) or self.get_canonical_accession(identifier)
        identical_files = SourceFile.objects.filter(sha256=upload.sha256)
        if (
            is_only_document
            and not (upload.accession or row_accession)
            and (identical_file := identical_files.filter(name=upload.base_name).first())
        ):
            return identical_file.recording.accession
        if paired_accession and paired_accession not in self.stored_accessions:
            if normalize_name(get_stem(upload.name)) not in self.transcript_keys[paired_accession]:
                self.continuations.add(upload)
            self.transcript_keys[paired_accession].add(normalize_name(get_stem(upload.name)))
            return paired_accession
        accession = paired_accession or (
            self.get_canonical_accession(name) if is_id_from_name else document.id
        )
        if not is_accession_taken(accession, document, identical_files):
            return accession
        if paired_accession or not is_id_from_name:
            raise FormatError(
                f"{accession} is already the accession number of a recording with different text; "
                "use another number, or replace that recording's transcript on its Files page"
            )
        # Different interviews can have the same file name.
        candidates = (f"{name}-{number}" for number in count(2))
        available = next(
            candidate
            for candidate in candidates
            if not is_accession_taken(candidate, document, identical_files)
        )
        document.warnings.append(f"Another recording is called {accession}, so this one is {available}.")
        return available

    def resolve_media_file(self, upload: Upload) -> str:
        if upload.accession:
            return self.resolve_manual_pair(upload)
        name = get_pairing_name(upload)
        exact_key, *fallback_keys = keys = [
            normalize_name(name),
            get_base_key(name),
            TRAILING_NUMBER_PATTERN.sub("", normalize_name(name)),
        ]
        if not self.find_in_batch(exact_key) and self.failed_keys.intersection(keys):
            raise FormatError("its transcript was not imported, and may have restricted access to it")
        stored_accession = (
            self.get_canonical_accession(name) if exact_key in self.stored_accession_by_key else ""
        )
        return (
            self.find_in_batch(exact_key)
            or stored_accession
            or self.find_in_batch(*fallback_keys)
            or self.get_canonical_accession(strip_part_number(name))
        )


def is_accession_taken(accession: str, document: Document, identical_files: QuerySet[SourceFile]) -> bool:
    """Return whether `accession` belongs to a recording whose transcript is dissimilar to `document`."""
    recording = Recording.objects.filter(accession=accession, word_count__gt=0).first()
    if not recording or not document.units or identical_files.filter(recording=recording).exists():
        return False
    return not are_similar(transcripts.load_unredacted_units(recording), document.units)


def assign_table_types(uploads: Sequence[Upload]) -> list[Upload]:
    """Store the `detected_type` and `role` of each table in `uploads`.

    Returns the tables that restrict a row and may be misread sheets, if other files could be affected.
    """
    upload_ids_by_key: dict[str, set[int]] = defaultdict(set)
    for upload in uploads:
        name = get_pairing_name(upload)
        for alias in filter(None, (name, strip_part_number(name), upload.base_name, upload.accession)):
            upload_ids_by_key[normalize_name(alias)].add(upload.pk)
    accession_keys = set(map(normalize_name, list_accessions()))
    ambiguous = []
    for upload in uploads:
        if (data := read_table_bytes(upload)) is None:
            continue
        # A transcript table may name its own recording or media file, which does not make it a sheet.
        own_key = normalize_name(get_pairing_name(upload))
        own_ids = {upload.pk}

        def is_batch_file(cell: str, own_key: str = own_key, own_ids: set[int] = own_ids) -> bool:
            key = normalize_name(cell)
            return key != own_key and not upload_ids_by_key.get(key, set()) <= own_ids

        def is_accession(cell: str, own_key: str = own_key) -> bool:
            return (key := normalize_name(cell)) != own_key and key in accession_keys

        detection = tabular.detect_table_type(upload.name, data, is_batch_file, is_accession)
        upload.detected_type = detection.table_type
        upload.role = Upload.Role.SHEET if upload.table_type == TableType.SHEET else Upload.Role.TRANSCRIPT
        upload.save(update_fields=["detected_type", "role"])
        if detection.may_hide_restriction and not upload.file_type:
            ambiguous.append(upload)
    return ambiguous if sum(upload.is_pairable for upload in uploads) > 1 else []


def read_table_bytes(upload: Upload) -> bytes | None:
    """Return the content of `upload` if it is a table. The import reports a file that cannot be opened."""
    suffix = PurePath(upload.name.lower().removesuffix(".gz")).suffix
    if suffix not in TABLE_SUFFIXES or upload.role == Upload.Role.REJECTED:
        return None
    try:
        data = upload.read_bytes()
    except (FormatError, OSError):
        return None
    return data if tabular.is_table(upload.name, data) else None
