"""Entmax, the sparse softmax, and entmoid, its two-way form."""

import torch
from entmax import entmax15, entmax_bisect, sparsemax
from torch import Tensor


def suits_kernels(tensor: Tensor) -> bool:
    return tensor.device.type == "cpu" and tensor.dtype == torch.float32


def entmax(scores: Tensor, alpha: float = 1.5) -> Tensor:
    """Shares that sum to 1 along the first axis. Alpha 1 is softmax, and 2 is sparsemax.

    >>> entmax(torch.tensor([1.0, 0.5, 0.0, -1.5]), alpha=2).tolist()
    [0.75, 0.25, 0.0, 0.0]
    """
    if alpha < 1:
        raise ValueError(f"Entmax needs an alpha of at least 1, not {alpha}.")
    if alpha == 1:
        return scores.softmax(0)
    if alpha == 1.5 and suits_kernels(scores):
        from automl.nn.fused import Entmax15  # numba is imported only by those who need it

        return Entmax15.apply(scores.reshape(len(scores), -1)).view(scores.shape)
    finite = scores.nan_to_num(0, 0, 0)  # the sorting forms index out of bounds on NaN
    if alpha in (1.5, 2):
        return (entmax15 if alpha == 1.5 else sparsemax)(finite, dim=0)
    return entmax_bisect(finite, scores.new_full((), alpha), dim=0)


def entmoid(t: Tensor, alpha: float = 1.5) -> Tensor:
    """The first share of `entmax([t, 0])`: a sigmoid that reaches 0 and 1 if alpha is above 1."""
    if alpha == 1:
        return t.sigmoid()
    if alpha == 1.5:
        u = t.clamp(-2, 2)
        return 0.5 + u * (8 - u * u).sqrt() / 8
    if alpha == 2:
        return ((t + 1) / 2).clamp(0, 1)
    return entmax(torch.stack([t, torch.zeros_like(t)]), alpha)[0]
