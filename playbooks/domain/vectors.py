"""Embeddings that differ in length. A shorter one is taken to go on with zeros."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

Vector = NDArray[np.float32]


def stacked(vectors: Sequence[Vector]) -> Vector:
    """One row for each, as wide as the longest."""
    matrix = np.zeros((len(vectors), max(map(len, vectors), default=0)), dtype=np.float32)
    for row, vector in zip(matrix, vectors, strict=True):
        row[: len(vector)] = vector
    return matrix


def similarities(matrix: Vector, vector: Vector) -> Vector:
    """Return each row's dot product. A matrix product would round a row by its position."""
    width = min(matrix.shape[1], len(vector))
    found: Vector = np.vecdot(matrix[:, :width], vector[:width])
    return found
