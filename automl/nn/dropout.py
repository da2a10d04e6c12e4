"""Dropout that costs one multiplication."""

import torch
from torch import Tensor, nn

_WINDOWS = 1 << 16


class WindowDropout(nn.Module):
    """Dropout whose mask is a window, placed at random, on one long random sequence.

    On the CPU, drawing a fresh mask takes longer than the matrix product before it. Within a mask the
    entries are as independent as ever. `rate` may be changed at any time, also under a CUDA graph.
    """

    _device_rate: Tensor

    def __init__(self, rate: float) -> None:
        super().__init__()
        if not 0 <= rate < 1:
            raise ValueError(f"A dropout rate is at least 0 and below 1, not {rate}.")
        self._rate = rate
        self._masks = torch.empty(0)
        self.register_buffer("_device_rate", torch.tensor(float(rate)), persistent=False)

    @property
    def rate(self) -> float:
        return self._rate

    @rate.setter
    def rate(self, rate: float) -> None:
        if rate != self._rate:
            self._rate, self._masks = rate, torch.empty(0)
            self._device_rate.fill_(rate)

    def forward(self, x: Tensor) -> Tensor:
        if not self.training or not self._rate:
            return x
        if x.device.type != "cpu":
            return x * self._draw(x.numel(), x).view(x.shape)
        if len(self._masks) < x.numel() + _WINDOWS or self._masks.dtype != x.dtype:
            self._masks = self._draw(x.numel() + _WINDOWS, x)
        return x * self._masks.as_strided(x.shape, _dense_strides(x), int(torch.randint(_WINDOWS, ())))

    def _draw(self, size: int, like: Tensor) -> Tensor:
        kept = torch.rand(size, device=like.device) >= self._device_rate
        return (kept / (1 - self._device_rate)).to(like.dtype)


def _dense_strides(x: Tensor) -> tuple[int, ...]:
    """Strides in the order of those of `x`, with no gap and no overlap."""
    return x.stride() if x.is_contiguous() else torch.empty_like(x).stride()
