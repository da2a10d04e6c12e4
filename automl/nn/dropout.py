"""Dropout that costs one multiplication."""

import torch
from torch import Tensor, nn

_WINDOWS = 1 << 16
_INTEGERS = {2: torch.int16, 4: torch.int32, 8: torch.int64}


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
        return x * self._mask(x) if self.training and self._rate else x

    def _mask(self, x: Tensor) -> Tensor:
        if x.device.type != "cpu":
            return self._draw(x.numel(), x).view(x.shape)
        if len(self._masks) < x.numel() + _WINDOWS or self._masks.itemsize != x.itemsize:
            self._masks = self._draw(x.numel() + _WINDOWS, x)
        strides = (
            x.stride() if x.is_contiguous() else torch.empty_like(x).stride()
        )  # dense, in the order of x
        return self._masks.as_strided(x.shape, strides, int(torch.randint(_WINDOWS, ())))

    def _draw(self, size: int, like: Tensor) -> Tensor:
        return self._factors(torch.rand(size, device=like.device) >= self._device_rate, like)

    def _factors(self, kept: Tensor, like: Tensor) -> Tensor:
        return (kept / (1 - self._device_rate)).to(like.dtype)


class DropoutReLU(WindowDropout):
    """ReLU and dropout at little more than the cost of the ReLU. It overwrites its input.

    Dropped units have their bits cleared before the ReLU, whose own backward pass then blocks them.
    As in the original dropout, it is prediction that scales, by the share kept.
    """

    def forward(self, x: Tensor) -> Tensor:
        if self._rate and not self.training:
            return x.relu_() * (1 - self._rate)
        if self._rate:
            x.detach().view(_INTEGERS[x.itemsize]).bitwise_and_(self._mask(x))
        return x.relu_()

    def _factors(self, kept: Tensor, like: Tensor) -> Tensor:
        return -kept.to(_INTEGERS[like.itemsize])  # -1 has every bit set
