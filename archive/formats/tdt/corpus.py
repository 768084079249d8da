"""A TDT corpus directory, in either the old or the new layout."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import cached_property
from pathlib import Path
from typing import TypeVar

from archive.formats import limits
from archive.formats.documents import Document, StoryDocument
from archive.formats.exceptions import FormatError
from archive.formats.tdt.sources import (
    RelevanceJudgement,
    TdtSourceFile,
    get_file_id,
    read_boundaries,
    read_relevance,
    read_source,
)

SOURCE_KINDS = (
    "tkn",
    "sgm",
    "asr",
    "as1",
    "as0",
)  # In order of preference: manual transcripts before ASR output.

T = TypeVar("T")


class TdtCorpus:
    """Finds corpus files by name at any depth under `directory`, and reads them on demand."""

    def __init__(self, directory: Path) -> None:
        if not directory.is_dir():
            raise FormatError("the path is not a directory", file=str(directory))
        self.directory = directory
        self._files = [path for path in sorted(directory.rglob("[!.]*")) if path.is_file()]
        self._paths_by_name = {path.name.lower().removesuffix(".gz"): path for path in self._files}

    def list_source_names(self, kind: str = "") -> list[str]:
        """Return the names of the source files of `kind` (default: the preferred kind), in time order."""
        names_by_id: dict[str, str] = {}
        for suffix in [kind] if kind else SOURCE_KINDS:
            for name, path in self._paths_by_name.items():
                if name.endswith(f".{suffix}"):
                    names_by_id.setdefault(get_file_id(name), path.name)
        return [names_by_id[name] for name in sorted(names_by_id)]

    def load_source_file(self, path: str) -> TdtSourceFile:
        """Read the source file that an index lists as `path`, and its boundary table if there is one."""
        stem, suffix = get_file_id(path).lower(), path.lower().removesuffix(".gz").rpartition(".")[2]
        kind = next(
            (
                candidate
                for candidate in ([suffix] if suffix in SOURCE_KINDS else SOURCE_KINDS)
                if f"{stem}.{candidate}" in self._paths_by_name
            ),
            None,
        )
        if kind is None:
            raise FormatError(f"the corpus has no source file {path}", file=str(self.directory))
        source = _read_file(read_source, self._paths_by_name[f"{stem}.{kind}"])
        if table_path := self._paths_by_name.get(f"{stem}.bnd{kind}") or self._paths_by_name.get(
            f"{stem}.{kind}_bnd"
        ):
            source.extents, word_count = _read_file(read_boundaries, table_path), source.unit_starts[-1]
            for extent in source.extents:
                if (extent.end_word or 0) > word_count:
                    raise FormatError(
                        f"{extent.docno} ends after the source file's {word_count} words",
                        file=str(table_path),
                    )
        return source

    def load_versions(self, name: str) -> list[TdtSourceFile]:
        """Return the preferred source file of each source condition that exists for the file id `name`."""
        versions: dict[str, TdtSourceFile] = {}
        for kind in SOURCE_KINDS:
            if f"{name.lower()}.{kind}" in self._paths_by_name and not (kind == "sgm" and versions):
                version = self.load_source_file(f"{name}.{kind}")
                versions.setdefault(version.condition, version)
        return list(versions.values()) or [self.load_source_file(name)]

    @cached_property
    def judgements(self) -> list[RelevanceJudgement]:
        tables = [
            path
            for path in self._files
            if "topic_rel" in path.name.lower()
            or (path.parent.name.lower() == "topics" and "rel" in path.name.lower())
        ]
        return list(
            dict.fromkeys(judgement for path in tables for judgement in _read_file(read_relevance, path))
        )

    def iter_documents(self, kind: str = "") -> Iterator[Document]:
        return (self.load_source_file(path).build_document() for path in self.list_source_names(kind))

    def iter_stories(self, kind: str = "") -> Iterator[StoryDocument]:
        """Yield the news stories, with the topics judged YES, or `topics=None` if there are no judgements."""
        topics = defaultdict(list)
        for judgement in self.judgements:
            if judgement.level == "YES":
                topics[judgement.docno].append(judgement.topic)
        for path in self.list_source_names(kind):
            for story in self.load_source_file(path).build_stories():
                story.topics = topics[story.id] if self.judgements else None
                yield story


def _read_file(reader: Callable[[str, bytes], T], path: Path) -> T:
    with path.open("rb") as stream:
        return reader(str(path), stream.read(limits.MAX_FILE_BYTES + 1))
