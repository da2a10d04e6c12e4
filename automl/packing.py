"""The stored form of everything fitted: JSON and plain arrays in one safetensors blob. No pickle."""

import json
from collections.abc import Mapping
from typing import Any

import numpy as np
import safetensors.numpy

_INFO = "info.json"


def pack(info: Any, arrays: Mapping[str, np.ndarray]) -> bytes:
    # safetensors silently scrambles an array that is not in C order.
    contiguous = {name: np.asarray(array, order="C") for name, array in arrays.items()}
    return safetensors.numpy.save(contiguous | {_INFO: np.frombuffer(json.dumps(info).encode(), np.uint8)})


def unpack(blob: bytes) -> tuple[Any, dict[str, np.ndarray]]:
    """
    >>> info, arrays = unpack(pack({"a": 1}, {"w": np.arange(4).reshape(2, 2).T}))
    >>> info, arrays["w"].tolist()
    ({'a': 1}, [[0, 2], [1, 3]])
    """
    arrays = safetensors.numpy.load(blob)
    return json.loads(arrays.pop(_INFO).tobytes()), arrays
