"""A synthetic corpus in which each subject has keywords that do not occur in its label."""

from random import Random

import pytest

from classify import Label, Parent, Recording, Segment, Term

KEYWORDS = {
    "childhood": "dolls marbles porridge swing nursery hopscotch",
    "threshing": "separator bundles chaff sacks straw belt",
    "logging": "crosscut cedar flume bunkhouse peavey skid",
    "retirement": "pension garden grandchildren armchair cruise bridge",
}
STOP_WORDS = "well you know we had the and it was then they all went there"


@pytest.fixture(scope="session")
def terms():
    return [
        *(
            Term(uri, [Label(uri, "en")], parents=[Parent("work", "is-a")] * uri.endswith("ing"))
            for uri in KEYWORDS
        ),
        Term("work", [Label("occupations", "en")]),
        Term("schools", [Label("schools", "en"), Label("écoles", "fr"), Label("academies", "en", False)]),
        Term("lodz", [Label("Łódź (Poland)")], "place"),
        Term("troy", [Label("Troy, Idaho", "en-US")], "place"),
    ]


@pytest.fixture(scope="session")
def interviews():
    """Return 12 labelled recordings, each with two segments per subject in the order of `KEYWORDS`."""
    rng = Random(0)

    def make_segment(recording_id, index, uri):
        words = rng.choices(KEYWORDS[uri].split(), k=5) + rng.choices(STOP_WORDS.split(), k=20)
        rng.shuffle(words)
        labels = [uri, "troy"] if uri == "logging" else [uri]
        start = index * 60
        return Segment(
            f"{recording_id}-{index}", " ".join(words), start, start + 60, confirmed=labels, complete=True
        )

    subjects = [uri for uri in KEYWORDS for _ in range(2)]
    return [
        Recording(f"r{n}", [make_segment(f"r{n}", index, uri) for index, uri in enumerate(subjects)])
        for n in range(12)
    ]
