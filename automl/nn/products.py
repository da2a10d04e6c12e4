"""Matrix products by the fastest route that the processor has."""

from functools import cache

import torch
from torch import Tensor


@cache
def has_fast_bfloat16() -> bool:
    """Whether the processor multiplies bfloat16 natively; emulated, it is slower than float32."""
    return torch.backends.mkldnn.is_available() and torch.cpu._is_avx512_bf16_supported()


def product_dtype(x: Tensor) -> torch.dtype:
    """The type in which products with `x` are computed here: autocast's, or its own."""
    device = x.device.type
    is_cast = torch.amp.is_autocast_available(device) and torch.is_autocast_enabled(device)
    return torch.get_autocast_dtype(device) if is_cast and x.dtype != torch.float64 else x.dtype


@cache
def _prefers_onednn() -> bool:
    return torch.backends.mkldnn.is_available() and torch.backends.cpu.get_cpu_capability() == "AVX512"


def matmul(left: Tensor, right: Tensor) -> Tensor:
    """`left @ right` for CPU matrices, outside autograd.

    torch sends float32 to MKL, which leaves AVX-512 unused on AMD processors; oneDNN uses it on all.
    """
    if left.dtype == torch.float32 and left.numel() and right.numel() and _prefers_onednn():
        return torch.ops.mkldnn._linear_pointwise(left, right.T, None, "none", [], "")
    return left @ right
