"""The CPU kernels of a NODE layer, wrapped for autograd."""

from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.autograd.function import once_differentiable

from automl.nn import kernels
from automl.nn.products import matmul, product_dtype


def _arrays(*tensors: Tensor) -> list[np.ndarray]:
    return [tensor.detach().contiguous().numpy() for tensor in tensors]


def _empty_like(tensor: Tensor) -> Tensor:
    return torch.empty_like(tensor, memory_format=torch.contiguous_format)


class Entmax15(torch.autograd.Function):
    """Entmax-1.5 down the columns of a float32 matrix."""

    @staticmethod
    def forward(ctx: Any, scores: Tensor) -> Tensor:
        shares = _empty_like(scores)
        kernels.entmax_forward(*_arrays(scores, shares), np.empty((4, scores.shape[1]), np.float32))
        ctx.save_for_backward(shares)
        return shares

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, upstream: Tensor) -> Tensor:
        (shares,) = ctx.saved_tensors
        d_scores = _empty_like(shares)
        kernels.entmax_backward(
            *_arrays(shares, upstream, d_scores), np.zeros((2, shares.shape[1]), np.float32)
        )
        return d_scores


class Trees(torch.autograd.Function):
    """(rows, inputs) to (trees, channels, rows), or with `summed` to (1, channels, rows)."""

    @staticmethod
    def forward(
        ctx: Any,
        x: Tensor,
        selection: Tensor,  # (inputs, trees * depth)
        thresholds: Tensor,
        log_temperatures: Tensor,
        leaves: Tensor,
        summed: bool,
    ) -> Tensor:
        (n_trees, depth), n_rows, dtype = thresholds.shape, len(x), product_dtype(selection)
        x, selection, scales = x.to(dtype), selection.to(dtype), log_temperatures.neg().exp_()
        features = matmul(selection.T, x.T).float().view(n_trees, depth, n_rows)
        out = features.new_zeros(1 if summed else n_trees, leaves.shape[1], n_rows)
        arrays = _arrays(features, thresholds, scales, leaves, out)
        kernels.trees_forward(*arrays, *kernels.scratch_for(depth, n_rows))
        ctx.save_for_backward(x, selection, features, thresholds, scales, leaves)
        return out

    @staticmethod
    @once_differentiable
    def backward(ctx: Any, upstream: Tensor) -> tuple[Tensor | None, ...]:
        x, selection, *inputs = ctx.saved_tensors
        gradients = [_empty_like(tensor) for tensor in inputs]
        _, depth, n_rows = inputs[0].shape
        scratch = (*kernels.scratch_for(depth, n_rows), *kernels.scratch_for(depth, n_rows))
        kernels.trees_backward(*_arrays(*inputs, upstream, *gradients), *scratch)
        d_features = gradients[0].flatten(0, 1).to(x.dtype)  # (trees * depth, rows)
        d_x = matmul(selection, d_features).T if ctx.needs_input_grad[0] else None
        return d_x, matmul(x.T, d_features.T), *gradients[1:], None
