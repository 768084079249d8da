"""Index files, which list the source files of one evaluation in processing order."""

import re
from dataclasses import dataclass, field

from archive.formats.containers.encoding import decode_file
from archive.formats.exceptions import FormatError, annotate_errors
from archive.formats.tdt.sgml import parse_number

_HEADER = re.compile(r"#\s*(SEGMENTATION|DETECTION|TRACKING)\s+(RECID|TIME|DOCNO)\b(.*)", re.IGNORECASE)
_TRAINING_STORY = re.compile(r"#\s*Topic_training_story\b(.*)", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class IndexedTrainingStory:
    """A training story. `begin` and `end` are inclusive pointers, both -1 if it has no words."""

    docno: str
    path: str
    begin: float
    end: float


@dataclass(slots=True)
class TdtIndex:
    task: str  # SEGMENTATION, DETECTION or TRACKING.
    pointer_type: str  # RECID, TIME or DOCNO.
    topic: str = ""
    # The first pointer to evaluate, by source file, in processing order.
    files: dict[str, float] = field(default_factory=dict)
    training_stories: list[IndexedTrainingStory] = field(
        default_factory=list
    )  # In time order: a run uses the last Nt.


def read_index(name: str, data: bytes) -> TdtIndex:
    with annotate_errors(file=name):
        lines = [
            (line_number, line.strip())
            for line_number, line in enumerate(decode_file(name, data).split("\n"), 1)
            if line.strip()
        ]
        header = next(filter(None, (_HEADER.match(line) for _, line in lines)), None)
        if not header:
            raise FormatError("an index needs a header line such as '# SEGMENTATION RECID'")
        topic = re.search(r"TOPIC\s*=\s*(\S+)", header[3], re.IGNORECASE)
        index = TdtIndex(header[1].upper(), header[2].upper(), topic[1] if topic else "")
        if index.task == "TRACKING" and not topic:
            raise FormatError("a tracking index needs TOPIC=<number> in its header")
        for line_number, line in lines:
            with annotate_errors(location=f"line {line_number}"):
                _parse_line(index, line)
        return index


def _parse_line(index: TdtIndex, line: str) -> None:
    if training_match := _TRAINING_STORY.match(line):
        if len(fields := training_match[1].split()) != 4:
            raise FormatError("a training story needs a docno, a source file, a begin and an end")
        index.training_stories.append(
            IndexedTrainingStory(
                fields[0], fields[1], parse_number(fields[2], "begin"), parse_number(fields[3], "end")
            )
        )
    elif fields := line.partition("#")[0].split():
        if fields[0] in index.files:
            raise FormatError(f"{fields[0]} is listed twice")
        index.files[fields[0]] = parse_number(fields[1], "the start pointer") if len(fields) > 1 else 0


def write_index(index: TdtIndex) -> bytes:
    is_tracking = index.task == "TRACKING"
    lines = [
        f"# {index.task} {index.pointer_type}" + (f" TOPIC={index.topic}" if is_tracking else ""),
        *(
            f"# Topic_training_story {story.docno} {story.path} {story.begin:.12g} {story.end:.12g}"
            for story in index.training_stories
        ),
        *(f"{path} {start:.12g}" if is_tracking else path for path, start in index.files.items()),
    ]
    return "".join(f"{line}\n" for line in lines).encode()
