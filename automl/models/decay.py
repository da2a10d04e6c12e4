"""exp(-d) for a kernel's distances. Without AVX-512, numpy takes them one at a time in double precision."""

import math

import numba
import numpy as np

_FARTHEST, _HALVINGS = 40.0, 6  # exp(-40) is lost beside 1
_TAYLOR = tuple(1 / math.factorial(power) for power in range(13, -1, -1))


@numba.njit(cache=True, nogil=True, fastmath={"contract"})
def decay_in_place(squares: np.ndarray, smooth: bool) -> None:
    """Squared distances become Laplace's exp(-d), or the `smooth` (1 + d) exp(-d) of Matérn.

    >>> values = np.array([0.0, 0.25, 9, 900, 1e300])
    >>> distances = np.sqrt(values)
    >>> decay_in_place(values, False)
    >>> np.allclose(values, np.exp(-distances), rtol=1e-12, atol=1e-17)
    True
    """
    for cell in range(len(squares)):
        distance = min(math.sqrt(squares[cell]), _FARTHEST)
        small, value = -distance / 2**_HALVINGS, 0.0
        for coefficient in _TAYLOR:
            value = value * small + coefficient
        for _ in range(_HALVINGS):
            value *= value
        squares[cell] = value * (1 + distance * smooth)
