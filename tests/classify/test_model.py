import io
import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest

from classify import (
    METHODS,
    Label,
    ModelError,
    Options,
    Recording,
    Segment,
    Term,
    load,
    serialization,
    shorten,
    train,
)
from classify.auto.batch import Mentions
from classify.model import ModelFile
from classify.thesaurus import Thesaurus
from classify.token_sequence import TokenSequence

THRESHING_TEXT = "We fed the bundles to the separator and the chaff blew all over the sacks."


def get_top_uri(model, text, facet="concept", language=""):
    return next(s.uri for s in model.suggest(text, language) if s.facet == facet)


def get_score(model, text, uri):
    return next(s.score for s in model.suggest(text) if s.uri == uri)


def serialize_model(model):
    model.save(file := io.BytesIO())
    return file.getvalue()


def map_segments(interviews, transform):
    return [replace(r, segments=[transform(s) for s in r.segments]) for r in interviews]


@pytest.fixture(scope="module")
def untrained_model(terms):
    return train(terms)


@pytest.fixture(scope="module", params=METHODS)
def model(request, terms, interviews):
    return train(terms, interviews, request.param)


def test_package_import_does_not_load_numpy():
    subprocess.run(
        [sys.executable, "-c", "import classify, sys; sys.exit('numpy' in sys.modules)"], check=True
    )


def test_untrained_model_displays_only_mentioned_terms(untrained_model):
    ranking = untrained_model.suggest("Every fall we went threshing. The threshing crews came out from Lodz.")
    assert {suggestion.uri for suggestion in shorten(ranking, untrained_model.terms)} == {"threshing", "lodz"}


def test_recurring_possessive_mention_is_not_displayed(terms):
    model = train([*terms, Term("fathers", [Label("Fathers"), Label("my father", preferred=False)])])
    texts = [
        "Every fall we went threshing. My father said the threshing crews ate well.",
        "The schools were small then, my father said, and the schools shut in winter.",
        "Logging paid better. My father knew a man who went logging for cedar.",
    ] * 3
    (rankings,) = model.label([Recording("r", [Segment(str(n), text) for n, text in enumerate(texts)])])
    displayed_uris = [
        [s.uri for s in shorten(ranking, model.terms) if s.facet == "concept"] for ranking in rankings
    ]
    assert displayed_uris == [["threshing"], ["schools"], ["logging"]] * 3
    assert get_top_uri(model, "My father was a stern man. I was afraid of my father.") == "fathers"


def test_nested_labels_of_one_term_count_as_one_mention():
    thesaurus = Thesaurus([Term("fathers", [Label("Fathers"), Label("my father", preferred=False)])])
    mentions = Mentions.from_tokens(
        TokenSequence.from_texts(["That was my father."], "en"), thesaurus.get_lexicon("en")
    )
    assert mentions.counts.toarray().tolist() == [[1]]


def test_scope_note_overlap_excludes_label_words():
    thesaurus = Thesaurus([Term("mss", [Label("manuscripts")], scope_note="Manuscripts sent to publishers.")])
    tokens = TokenSequence.from_texts(["I had it published.", "I lost the manuscript."], "en")
    overlaps = thesaurus.get_lexicon("en").compute_scope_note_overlap(
        tokens, tokens.count_forms(), np.zeros((2, 1), int)
    )
    assert (overlaps > 0).tolist() == [[True], [False]]


@pytest.mark.parametrize(
    ("text", "language", "facet", "uri"),
    [
        ("She went to the academy.", "", "concept", "schools"),
        ("Je suis allée à l'école.", "fr", "concept", "schools"),
        ("Nous habitions à Troy.", "fr", "place", "troy"),
        ("we lived in troy then", "en-GB", "place", "troy"),
        ("The lumberjacks felled timber for the sawmill.", "", "concept", "logging"),
    ],
)
def test_untrained_model_matches_synonym_language_component_and_embedding(
    untrained_model, text, language, facet, uri
):
    assert get_top_uri(untrained_model, text, facet, language) == uri


def test_qualifier_disambiguates_homonyms():
    model = train(Term(region, [Label(f"Moscow ({region})")], "place") for region in ("Idaho", "Russia"))
    assert get_top_uri(model, "We drove across Idaho to Moscow.", "place") == "Idaho"
    assert get_top_uri(model, "We drove across Russia to Moscow.", "place") == "Russia"


def test_trained_model_learns_keywords_outside_label(model):
    assert get_top_uri(model, THRESHING_TEXT) == "threshing"
    assert get_top_uri(model, "the flume by the bunkhouse", "place") == "troy"


def test_rankings_are_sorted_and_allow_empty_input(model, interviews):
    recordings = [
        Recording("", []),
        Recording("", [Segment("", ""), Segment("", "?! …")], "zz"),
        interviews[0],
    ]
    rankings = list(model.label(recordings))
    assert [len(recording) for recording in rankings] == [0, 2, 8]
    for ranking in rankings[2]:
        scores = [suggestion.score for suggestion in ranking]
        assert scores == sorted(scores, reverse=True)
        assert 0 < scores[-1] <= scores[0] <= 1.000001


def test_scores_do_not_depend_on_batch(model, interviews):
    single_rankings, batch_rankings = next(model.label(interviews[3:4])), list(model.label(interviews))[3]
    for single_ranking, batch_ranking in zip(single_rankings, batch_rankings, strict=True):
        assert {s.uri: s.score for s in single_ranking} == pytest.approx(
            {s.uri: s.score for s in batch_ranking}, abs=1e-3
        )


def test_trained_model_suggests_unseen_term(terms, interviews):
    text = "The school was small. I walked to school, and school let out at four."
    assert get_top_uri(train(terms, interviews), text) == "schools"


def test_small_training_set_does_not_override_label_match(terms, interviews):
    recordings = [replace(interviews[0], segments=interviews[0].segments[:3])]
    assert (
        get_top_uri(train(terms, recordings), "Well, you know, then they all went logging there.")
        == "logging"
    )


def test_absent_term_is_negative_only_in_complete_segment(terms):
    def train_and_score(**decisions):
        segments = [
            Segment(str(n), "the school on the hill", confirmed=["troy"], **decisions) for n in range(8)
        ]
        return get_score(train(terms, [Recording("", segments)]), "the school on the hill", "schools")

    assert train_and_score() > 1.1 * train_and_score(complete=True)
    assert train_and_score() > 1.1 * train_and_score(rejected=["schools"])


@pytest.mark.parametrize("method", ["auto", "knn"])
def test_training_uses_summary_if_text_is_missing_or_option_is_set(terms, interviews, method):
    untranscribed = map_segments(interviews, lambda s: replace(s, text="", summary=s.text))
    assert get_top_uri(train(terms, untranscribed, method), THRESHING_TEXT) == "threshing"
    summarized = map_segments(interviews, lambda s: replace(s, text="inaudible", summary=s.text))
    assert (
        get_top_uri(train(terms, summarized, method, options=Options(summaries=True)), THRESHING_TEXT)
        == "threshing"
    )


def test_paper_method_falls_back_to_auto_without_training_data(terms):
    assert train(terms, [], "knn").method == "auto"


def test_empty_thesaurus_gives_empty_ranking(interviews):
    assert train([], interviews).suggest(THRESHING_TEXT) == []


def test_progress_increases_to_total(terms, interviews):
    steps = []
    train(terms, interviews, progress=lambda *step: steps.append(step))
    assert steps == sorted(steps)
    assert steps[0][0] < steps[-1][0] == steps[-1][1]


def test_loaded_model_gives_same_suggestions(model, terms):
    loaded = load(io.BytesIO(serialize_model(model)), reversed(terms))
    assert loaded.method == model.method
    assert loaded.suggest(THRESHING_TEXT) == model.suggest(THRESHING_TEXT)


def test_loaded_model_remaps_uris_and_omits_unsuggestible_terms(model, terms):
    changes = {"threshing": {"labels": [Label("T-17")]}, "logging": {"suggestible": False}}
    new_terms = [replace(term, **changes.get(term.uri, {})) for term in terms if term.uri != "childhood"]
    loaded = load(io.BytesIO(serialize_model(model)), [Term("aardvarks", [Label("aardvarks")]), *new_terms])
    assert get_top_uri(loaded, THRESHING_TEXT) == "threshing"
    assert not {"logging", "childhood"} & {s.uri for s in loaded.suggest("logging childhood dolls flume")}


def test_loaded_model_suggests_new_term(terms, interviews):
    loaded = load(
        io.BytesIO(serialize_model(train(terms, interviews))), [*terms, Term("bees", [Label("beekeeping")])]
    )
    assert get_top_uri(loaded, "I took up beekeeping. Beekeeping paid, if you liked honey.") == "bees"


@pytest.mark.parametrize(
    "corrupt_data",
    [lambda _: b"", lambda _: b"not a model", lambda d: d[:-99], lambda d: d[:9000] + b"XXXXXX" + d[9006:]],
)
def test_load_rejects_corrupt_file(untrained_model, terms, corrupt_data):
    with pytest.raises(ModelError, match="corrupt"):
        load(io.BytesIO(corrupt_data(serialize_model(untrained_model))), terms)


def test_load_rejects_other_format_version(terms):
    serialization.write_struct(file := io.BytesIO(), ModelFile([]), 99)
    with pytest.raises(ModelError, match="format version 99"):
        load(io.BytesIO(file.getvalue()), terms)


def test_evidence_ranges_index_whitespace_split_words(untrained_model):
    text = "Well — my mother's school-house, in Łódź.\nThe academies came later."
    assert untrained_model.evidence(text, "schools").words == [(4, 5), (8, 9)]
    assert untrained_model.evidence(text, "lodz").words == [(6, 7)]
    assert untrained_model.evidence(text, "unknown") == untrained_model.evidence("", "lodz") == ([], None, [])


def test_evidence_passage_covers_related_words(untrained_model):
    text = "it was then " * 40 + "the teacher rang the bell for her pupils " + "and so on " * 40
    start, end = untrained_model.evidence(text, "schools").passage
    assert 100 < start <= 121 < 128 <= end < 150


def test_evidence_returns_similar_segments_with_term(model, interviews):
    positive_ids = {
        s.id for recording in interviews for s in recording.segments if "threshing" in s.confirmed
    }
    similar = model.evidence(THRESHING_TEXT + " cedar flume", "threshing", similar=3).similar
    assert len(similar) == 3
    assert set(similar) <= positive_ids


def test_small_training_set_does_not_display_unmentioned_place(terms, interviews):
    model = train(terms, interviews[:3])
    ranking = model.suggest("The school stood beside the zeppelin, and school was out by harvest.")
    assert [suggestion.uri for suggestion in shorten(ranking, model.terms)] == ["schools"]


def test_single_place_is_displayed_only_where_mentioned():
    model = train([Term("chicago", [Label("Chicago")], facet="place")])
    texts = [THRESHING_TEXT, "We moved to Chicago in 1920, and Chicago was a hard town."]
    assert [len(shorten(model.suggest(text), model.terms)) for text in texts] == [0, 1]
