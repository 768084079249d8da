import numpy as np
import pytest

from classify.embeddings import embed_texts
from classify.text import Vocabulary, fold_text, get_base_language, stem_text


@pytest.mark.parametrize(("text", "expected"), [("Łódź", "lodz"), ("Straße", "strasse"), ("TROY", "troy")])
def test_fold_text_removes_case_and_accents(text, expected):
    assert fold_text(text) == expected


def test_stemming_depends_on_language():
    assert stem_text("chevaux", "fr-CA") == stem_text("cheval", "fr")
    assert stem_text("chevaux") != stem_text("cheval")


def test_stemming_keeps_whole_words_for_unsupported_language():
    assert stem_text("Running 東京", "ja") == ["running", "東", "京"]


def test_stemming_normalizes_decomposed_accents():
    assert stem_text("e\u0301coles", "fr") == stem_text("écoles", "fr")


def test_base_language_defaults_to_english():
    assert get_base_language("") == get_base_language("EN_us") == "en"


def test_vocabulary_adds_stems_only_with_add_unknown():
    vocabulary = Vocabulary()
    assert vocabulary.count_stems(["Farms, farming; cows", ""], add_unknown=True).toarray().tolist() == [
        [2, 1],
        [0, 0],
    ]
    assert vocabulary.count_stems(["cow horse"]).toarray().tolist() == [[0, 1]]


def test_embeddings_of_synonyms_are_similar():
    doctor, physician, tractor, empty = embed_texts(["the doctor", "a physician", "a tractor", ""])
    assert doctor @ physician > doctor @ tractor + 0.2
    assert np.linalg.norm(doctor) == pytest.approx(1)
    assert not empty.any()
