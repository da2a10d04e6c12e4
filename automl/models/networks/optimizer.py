"""All of a learner's weights in one vector, and the update rules that act on it.

One vector makes an update, an average or a snapshot a single call. It also spares `torch.optim`, whose
first optimizer imports the compiler and takes longer than a short fit.
"""

from collections.abc import Sequence
from itertools import groupby
from typing import NamedTuple

import torch
from torch import Tensor

from automl.models.contract import Params
from automl.models.networks.learner import Learner

_EPSILON = 1e-8
_QH_NUS, _QH_BETAS = (0.7, 1.0), (0.95, 0.998)  # NODE's


class _Group(NamedTuple):
    """The stretch of each vector that belongs to parameters of one pace."""

    values: Tensor
    gradient: Tensor
    mean: Tensor
    square: Tensor
    rate: Tensor
    decay: float


class Optimizer:
    """AdamW or QHAdam. The learner's tensors become views of `values`, batch norm's statistics included."""

    def __init__(self, learner: Learner, params: Params) -> None:
        paced = [(learner.pace(name), p) for name, p in learner.named_parameters() if p.requires_grad]
        paced.sort(key=lambda pair: pair[0])
        self.parameters = [parameter for _, parameter in paced]
        statistics = [buffer for name, buffer in learner.named_buffers() if "running_" in name]
        self.values = _flatten([*self.parameters, *statistics])
        sizes = {pace: sum(p.numel() for _, p in run) for pace, run in groupby(paced, lambda pair: pair[0])}
        self._gradient, means, squares = self.values.new_zeros(3, sum(sizes.values()))
        # Rates and the step count are tensors, so that a CUDA graph follows their changes.
        self._factors = self.values.new_tensor([pace.rate for pace in sizes])
        self._rates, self._steps = self._factors.clone(), self.values.new_zeros(())
        vectors = (self.values[: len(means)], self._gradient, means, squares)
        stretches = zip(*(vector.split(list(sizes.values())) for vector in vectors), strict=True)
        self._groups = [
            _Group._make([*own, rate, pace.decay * params["weight_decay"]])
            for own, rate, pace in zip(stretches, self._rates, sizes, strict=True)
        ]
        self._update = {"adamw": self._adamw, "qhadam": self._qhadam}[params["optimizer"]]
        self.beta1 = learner.momentum(0)
        self._beta2, self._max_norm = params["beta2"], params["max_gradient_norm"]

    def set_rate(self, rate: float) -> None:
        torch.mul(self._factors, rate, out=self._rates)

    def step(self, loss: Tensor) -> None:
        gradients = torch.autograd.grad(loss, self.parameters, materialize_grads=True)
        with torch.no_grad():  # in torch 2.6, the zeros for an unused parameter require a gradient
            torch.cat([gradient.reshape(-1) for gradient in gradients], out=self._gradient)
        if self._max_norm:
            norm = self._gradient.dot(self._gradient).sqrt_()
            self._gradient.div_(norm.div_(self._max_norm).clamp_(min=1))
        self._steps += 1
        for group in self._groups:
            self._update(group)

    def _adamw(self, group: _Group) -> None:
        torch._fused_adamw_(
            [group.values],
            [group.gradient],
            [group.mean],
            [group.square],
            [],
            [self._steps],
            lr=group.rate,
            beta1=self.beta1,
            beta2=self._beta2,
            weight_decay=group.decay,
            eps=_EPSILON,
            amsgrad=False,
            maximize=False,
        )

    def _qhadam(self, group: _Group) -> None:
        direction = qhadam_direction(group.gradient, group.mean, group.square, self._steps)
        group.values.sub_(direction.add_(group.values, alpha=group.decay).mul_(group.rate))


def qhadam_direction(
    gradient: Tensor,
    mean: Tensor,
    square: Tensor,
    steps: Tensor,
    *,
    nus: tuple[float, float] = _QH_NUS,
    betas: tuple[float, float] = _QH_BETAS,
) -> Tensor:
    """Quasi-hyperbolic Adam (Ma and Yarats, 2019). It updates the moments `mean` and `square` in place."""
    squared = gradient.square()
    first = mean.lerp_(gradient, 1 - betas[0]) / (1 - betas[0] ** steps)
    second = square.lerp_(squared, 1 - betas[1]) / (1 - betas[1] ** steps)
    return gradient.lerp(first, nus[0]).div_(squared.lerp_(second, nus[1]).sqrt_().add_(_EPSILON))


def _flatten(tensors: Sequence[Tensor]) -> Tensor:
    flat = torch.cat([tensor.detach().reshape(-1) for tensor in tensors])
    for tensor, stretch in zip(tensors, flat.split([tensor.numel() for tensor in tensors]), strict=True):
        tensor.data = stretch.view(tensor.shape)
    return flat
