"""The public model API: training, prediction, explanation, saving and loading."""

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from typing import IO

import numpy as np

from classify.auto.classifier import AutoClassifier, train_auto_classifier
from classify.datasets import iter_batches
from classify.embeddings import embed_words, normalize_l2
from classify.lexicon import Lexicon
from classify.paper.classifier import PaperClassifier, train_paper_classifier
from classify.serialization import StoredStruct, read_struct, write_struct
from classify.thesaurus import Thesaurus
from classify.token_sequence import TokenSequence
from classify.types import (
    DEFAULT_OPTIONS,
    MAX_RANKED_TERMS,
    METHODS,
    Evidence,
    ModelError,
    Options,
    ProgressCallback,
    Recording,
    Segment,
    Suggestion,
    Term,
)

MODEL_FORMAT_VERSION = 4
EVIDENCE_PASSAGE_TOKENS = 30


class ModelFile(StoredStruct, frozen=True):
    """Contents of a model file: the URI of each term column, and one of the two classifiers."""

    uris: list[str]
    auto_classifier: AutoClassifier | None = None
    paper_classifier: PaperClassifier | None = None


class Model:
    """A classifier bound to a thesaurus. Create one with `train` or `load`.

    Attributes
    ----------
    terms : dict of str to Term
        The thesaurus's terms by URI.
    method : str
        The method in use, one of `METHODS`.
    """

    def __init__(self, thesaurus: Thesaurus, classifier: AutoClassifier | PaperClassifier) -> None:
        self.thesaurus, self.classifier = thesaurus, classifier
        self.terms, self._terms_by_column = thesaurus.terms, list(thesaurus.terms.values())
        self.method = "auto" if isinstance(classifier, AutoClassifier) else classifier.scorer.method

    def label(self, recordings: Iterable[Recording]) -> Iterator[list[list[Suggestion]]]:
        """Rank terms for every segment of `recordings`, ignoring the segments' existing labels.

        Yields
        ------
        list of list of Suggestion
            For each recording, one ranking per segment, in descending order of score. A ranking has at most
            `MAX_RANKED_TERMS` terms of each facet.
        """
        for batch in iter_batches(recordings):
            rankings = self._rank_batch(batch)
            for recording in batch:
                yield list(islice(rankings, len(recording.segments)))

    def suggest(self, text: str, language: str = "") -> list[Suggestion]:
        """Return the ranking for `text` in `language`, treated as a recording of one segment."""
        return next(self.label([_wrap_text(text, language)]))[0]

    def evidence(self, text: str, uri: str, language: str = "", similar: int = 20) -> Evidence:
        """Explain why a term is suggested for a text.

        Parameters
        ----------
        text : str
            The segment's text.
        uri : str
            The term. An unknown URI gives empty evidence.
        language : str
            BCP 47 tag of `text`. The default is English.
        similar : int
            Maximum number of similar training segments to return.
        """
        if (column := self.thesaurus.columns.get(uri)) is None:
            return Evidence([], None, [])
        tokens, lexicon = TokenSequence.from_texts([text], language), self.thesaurus.get_lexicon(language)
        return Evidence(
            words=_find_mention_ranges(tokens, lexicon, column),
            passage=_find_best_passage(tokens, lexicon.term_embeddings[column]),
            similar=self._find_similar_ids(_wrap_text(text, language), column)[:similar] if similar else [],
        )

    def save(self, file: IO[bytes]) -> None:
        """Write the model to the binary `file` as a NumPy `.npz` archive."""
        if isinstance(self.classifier, AutoClassifier):
            model_file = ModelFile(self.thesaurus.uris, auto_classifier=self.classifier)
        else:
            model_file = ModelFile(self.thesaurus.uris, paper_classifier=self.classifier)
        write_struct(file, model_file, MODEL_FORMAT_VERSION)

    def _find_similar_ids(self, recording: Recording, column: int) -> list[str]:
        rows, similarities = self.classifier.compute_similarities(recording, self.thesaurus, column)
        order = np.argsort(-similarities, kind="stable")
        return [self.classifier.segment_ids[row] for row in rows[order[similarities[order] > 0]]]

    def _rank_batch(self, batch: Sequence[Recording]) -> Iterator[list[Suggestion]]:
        segments = [segment for recording in batch for segment in recording.segments]
        if not segments or not self.thesaurus.facet_slices:
            yield from ([] for _ in segments)
            return
        scores, columns = self.classifier.score_terms(batch, self.thesaurus)
        order = np.lexsort((columns, -scores))
        scores, columns = (np.take_along_axis(values, order, axis=1) for values in (scores, columns))
        is_selected = np.zeros(scores.shape, bool)
        for facet_slice in self.thesaurus.facet_slices.values():
            is_eligible = (columns >= facet_slice.start) & (columns < facet_slice.stop) & (scores > 0)
            is_selected |= is_eligible & (is_eligible.cumsum(axis=1) <= MAX_RANKED_TERMS)
        terms = [self._terms_by_column[column] for column in columns[is_selected].tolist()]
        suggestions = (
            Suggestion(term.uri, term.facet, score)
            for term, score in zip(terms, scores[is_selected].tolist(), strict=True)
        )
        for count in is_selected.sum(axis=1):
            yield list(islice(suggestions, count))


def train(
    terms: Iterable[Term],
    recordings: Iterable[Recording] = (),
    method: str = "auto",
    progress: ProgressCallback = lambda completed, total: None,
    options: Options = DEFAULT_OPTIONS,
) -> Model:
    """Train a model.

    Parameters
    ----------
    terms : iterable of Term
        The thesaurus.
    recordings : iterable of Recording
        Training data. Without any, `auto` ranks terms by their labels and scope notes alone.
    method : str
        One of `METHODS`. The paper's methods can only predict terms seen in training, so `auto` is used
        instead if no segment has a confirmed term in `terms`.
    progress : callable
        Called with (completed steps, total steps). It may raise an exception to cancel training.
    options : Options
        Training options.

    Raises
    ------
    ValueError
        If `method` is not in `METHODS`.
    """
    if method not in METHODS:
        raise ValueError(f"Unknown method {method!r}. Choose from {', '.join(METHODS)}.")
    thesaurus, recordings = Thesaurus(terms), list(recordings)
    confirmed_uris = (uri for r in recordings for segment in r.segments for uri in segment.confirmed)
    if method != "auto" and any(uri in thesaurus.terms for uri in confirmed_uris):
        return Model(thesaurus, train_paper_classifier(thesaurus, recordings, method, options, progress))
    training_recordings = recordings if thesaurus.facet_slices else []
    return Model(thesaurus, train_auto_classifier(thesaurus, training_recordings, options, progress))


def load(file: IO[bytes], terms: Iterable[Term]) -> Model:
    """Load a model that `Model.save` wrote.

    Parameters
    ----------
    file : binary file
        The model file.
    terms : iterable of Term
        The current thesaurus, which may differ from the one used in training. Learned parameters are matched
        to terms by URI.

    Raises
    ------
    ModelError
        If the file is corrupt or has another format version.
    """
    model_file, thesaurus = read_struct(file, ModelFile, MODEL_FORMAT_VERSION), Thesaurus(terms)
    if (classifier := model_file.auto_classifier or model_file.paper_classifier) is None:
        raise ModelError("The model file contains no classifier. Retrain the model.")
    if model_file.uris != thesaurus.uris:
        classifier = classifier.remap_terms(thesaurus.build_column_mapping(model_file.uris))
    return Model(thesaurus, classifier)


def _wrap_text(text: str, language: str) -> Recording:
    return Recording("", [Segment("", text)], language)


def _find_mention_ranges(tokens: TokenSequence, lexicon: Lexicon, column: int) -> list[tuple[int, int]]:
    """Return the word ranges of a single text that match a label of term `column`, merging overlaps."""
    variant_indices, first_tokens, last_tokens = lexicon.trie.find_matches(tokens)
    is_term_match = lexicon.variant_terms[variant_indices] == column
    starts = tokens.word_indices[first_tokens[is_term_match]]
    stops = tokens.word_indices[last_tokens[is_term_match]] + 1
    ranges: list[tuple[int, int]] = []
    for start, stop in sorted(zip(starts.tolist(), stops.tolist(), strict=True)):
        if ranges and start < ranges[-1][1]:
            ranges[-1] = (ranges[-1][0], max(stop, ranges[-1][1]))
        else:
            ranges.append((start, stop))
    return ranges


def _find_best_passage(tokens: TokenSequence, term_embedding: np.ndarray) -> tuple[int, int] | None:
    """Return the word range of a single text that is most similar to `term_embedding`; None if it is empty.

    A triangular window centres the passage on the most similar tokens.
    """
    if not len(tokens.form_ids):
        return None
    embeddings = embed_words(tokens.forms)
    similarities = np.maximum(normalize_l2(embeddings) @ term_embedding, 0)
    relevance = (similarities**3 * np.linalg.norm(embeddings, axis=1))[tokens.form_ids]
    length = min(EVIDENCE_PASSAGE_TOKENS, len(relevance))
    start = int(np.convolve(relevance, 1 + np.bartlett(length), "valid").argmax())
    return int(tokens.word_indices[start]), int(tokens.word_indices[start + length - 1]) + 1
