"""Free text as a few dozen numbers: flags for its common words, or components of its words and word pairs."""

import zlib
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

MAX_COMPONENTS = 48
_MAX_TERMS = 20_000
_MAX_FITTED_TEXTS = 20_000
_MAX_CHARACTERS = 20_000  # of one text
_BATCH = 20_000
_POWER_STEPS = 3
_FEWEST_USES, _TEXTS_A_USE = (3, 10), 70  # of a word with a flag: more texts ask for more
_UNSPACED_SCRIPTS = r"([\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{So}!?])"  # each sign is a word


def split_words(texts: pa.Array) -> pa.Array:
    spaced = pc.replace_substring_regex(
        pc.utf8_slice_codeunits(texts, 0, _MAX_CHARACTERS), _UNSPACED_SCRIPTS, r" \1 "
    )
    spaced = pc.replace_substring_regex(spaced, r"[^\pL\pN\pM\p{So}!?]+", " ")
    return pc.split_pattern(pc.utf8_trim_whitespace(spaced), " ")


def common_words(texts: pa.Array) -> list[int]:
    """The hashes of the words that several of the texts have, and some lack; the commonest first."""
    owners, hashes = _hashed_words(texts)
    words, uses = np.unique(np.unique(owners << 32 | hashes) % 2**32, return_counts=True)
    is_common = (uses >= np.clip(len(texts) // _TEXTS_A_USE, *_FEWEST_USES)) & (uses < len(texts))
    return words[is_common][np.argsort(-uses[is_common], kind="stable")].tolist()


def word_flags(texts: pa.Array, words: list[int]) -> np.ndarray:
    """(n_texts, n_words)"""
    owners, hashes = _hashed_words(texts)
    flags = np.zeros((len(texts), len(words)), np.float32)
    for flag, word in zip(flags.T, words, strict=True):
        flag[owners[hashes == word]] = 1
    return flags


def _hashed_words(texts: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """The position of the text and the hash of the word, for each word in turn."""
    words = split_words(texts)
    encoded = pc.dictionary_encode(words.flatten())
    hashes = np.array([zlib.crc32(word.encode()) for word in encoded.dictionary.to_pylist()], np.int64)
    return pc.list_parent_indices(words).to_numpy().astype(np.int64), hashes[encoded.indices.to_numpy()]


def _terms(texts: pa.Array) -> tuple[np.ndarray, np.ndarray]:
    """The position of the text and the hash of the term, for each distinct term of each text."""
    owners, singles = _hashed_words(texts)
    paired = owners[1:] == owners[:-1]
    pairs = (singles[:-1] * 1_000_003 + singles[1:] + 1)[paired] % 2**32
    keys = np.sort(np.concatenate([owners << 32 | singles, owners[1:][paired] << 32 | pairs]))
    keys = keys[np.diff(keys, prepend=-1) > 0]
    return keys >> 32, keys % 2**32


def _weighted(
    owners: np.ndarray, hashes: np.ndarray, n_texts: int, terms: np.ndarray, rarity: np.ndarray
) -> Any:
    """A sparse (n_texts, n_terms) matrix with rows of unit length."""
    from scipy.sparse import csr_array

    places = np.searchsorted(terms, hashes).clip(max=len(terms) - 1)
    known = terms[places] == hashes
    owners, places = owners[known], places[known]
    weights = rarity[places] / np.sqrt(np.bincount(owners, rarity[places] ** 2, n_texts))[owners]
    return csr_array((weights.astype(np.float32), (owners, places)), shape=(n_texts, len(terms)))


def fit_terms(texts: pa.Array) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Sorted term hashes, their rarity, and their (n_terms, n_components) loadings by SVD."""
    texts = pc.unique(texts).sort()  # so that the order of the rows plays no part
    texts = texts.take(np.linspace(0, len(texts) - 1, min(len(texts), _MAX_FITTED_TEXTS)).astype(np.int64))
    owners, hashes = _terms(texts)
    terms, counts = np.unique(hashes, return_counts=True)
    common = np.sort(np.argsort(-counts, kind="stable")[: min(_MAX_TERMS, (counts > 1).sum() or _MAX_TERMS)])
    terms, rarity = terms[common], 1 + np.log(len(texts) / counts[common])
    matrix = _weighted(owners, hashes, len(texts), terms, rarity)

    n_components = min(MAX_COMPONENTS, len(terms), max(2, len(texts) // 20), len(texts))
    basis = np.random.default_rng(0).standard_normal((len(terms), n_components + 16), np.float32)
    for _ in range(_POWER_STEPS):
        basis = _principal_axes(matrix.T @ (matrix @ basis))
    projected = (matrix @ basis).astype(np.float64)
    rotation = np.linalg.eigh(projected.T @ projected).eigenvectors[:, ::-1][:, :n_components]
    return terms, rarity, np.ascontiguousarray(basis @ rotation, np.float32)


def _principal_axes(tall: np.ndarray) -> np.ndarray:
    """An orthonormal basis of the columns, several times quicker than by QR."""
    tall = tall.astype(np.float64)
    squares, axes = np.linalg.eigh(tall.T @ tall)
    kept = squares > 1e-10 * squares[-1]
    return (tall @ (axes[:, kept] / np.sqrt(squares[kept]))).astype(np.float32)


def project(texts: pa.Array, terms: np.ndarray, rarity: np.ndarray, loadings: np.ndarray) -> np.ndarray:
    """(n_texts, n_components)"""
    scores = np.empty((len(texts), loadings.shape[1]), np.float32)
    for start in range(0, len(texts), _BATCH):
        batch = texts[start : start + _BATCH]
        scores[start : start + _BATCH] = _weighted(*_terms(batch), len(batch), terms, rarity) @ loadings
    return scores
