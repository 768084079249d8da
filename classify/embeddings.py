"""Static word embeddings, loaded from the data files of the wordllama package without network access."""

from collections.abc import Iterable
from functools import cache, lru_cache
from importlib.metadata import distribution
from typing import TYPE_CHECKING

import numpy as np

from classify.text import WordSequence, build_incidence_matrix

if TYPE_CHECKING:
    from tokenizers import Tokenizer

EMBEDDING_DIM = 256
MAX_WORD_LENGTH = 200  # Characters. Longer words are truncated.


@cache
def _load_encoder() -> tuple["Tokenizer", np.ndarray]:
    # The files are read directly: importing wordllama is slow, and reconfigures the root logger.
    from safetensors.numpy import load_file
    from tokenizers import Tokenizer

    locate_file = distribution("wordllama").locate_file
    tokenizer_path = locate_file("wordllama/tokenizers/l2_supercat_tokenizer_config.json")
    weights_path = locate_file("wordllama/weights/l2_supercat_256.safetensors")
    subword_embeddings = load_file(str(weights_path))["embedding.weight"]
    return Tokenizer.from_file(str(tokenizer_path)), subword_embeddings.astype(np.float32)


@lru_cache(maxsize=2**16)
def _encode_subwords(word: str) -> tuple[int, ...]:
    tokenizer, _ = _load_encoder()
    return tuple(subword.id for subword in tokenizer.model.tokenize(f"▁{word}"))


def is_common_word(word: str) -> bool:
    """Return whether `word` is frequent enough in general text to be a single subword of the tokenizer."""
    return len(_encode_subwords(word[:MAX_WORD_LENGTH])) == 1


def embed_words(words: Iterable[str]) -> np.ndarray:
    """Return the sum of the subword embeddings of each of `words`, with shape (n_words, EMBEDDING_DIM).

    The rows are not normalized. Informative words have larger norms, so summing rows needs no weights.
    """
    _, subword_embeddings = _load_encoder()
    subword_ids = [_encode_subwords(word[:MAX_WORD_LENGTH]) for word in words]
    return build_incidence_matrix(subword_ids, len(subword_embeddings)) @ subword_embeddings


def normalize_l2(vectors: np.ndarray) -> np.ndarray:
    """Return `vectors` scaled to unit L2 norm along the last axis. Zero vectors stay zero."""
    norms = np.sqrt(np.einsum("...i,...i", vectors, vectors))[..., None]
    return vectors / np.maximum(norms, 1e-12)


def embed_texts(texts: Iterable[str]) -> np.ndarray:
    """Return float32 unit vectors of shape (n_texts, EMBEDDING_DIM). An empty text gets a zero vector."""
    words = WordSequence.from_texts(texts)
    return normalize_l2(words.to_count_matrix() @ embed_words(words.unique_words))
