"""All of a learner's weights in one vector, and the update rules that act on it.

One vector makes an update, an average or a snapshot a single call. It also spares `torch.optim`, whose
first optimizer imports the compiler and takes longer than a short fit.
"""

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor

from automl.models.contract import Params
from automl.models.networks.learner import Learner, Pace

_EPSILON = 1e-8
_QH_NUS, _QH_BETAS = (0.7, 1.0), (0.95, 0.998)  # NODE's
_MUON_BETA, _MUON_SIZE = 0.95, 0.4  # the size lets one learning rate serve it and AdamW
_NARROWEST_MATRIX = 32
_NEWTON_SCHULZ, _NEWTON_SCHULZ_STEPS = (3.4445, -4.775, 2.0315), 3  # Jordan's coefficients


class _Group(NamedTuple):
    """The stretch of each vector that belongs to parameters of one pace."""

    values: Tensor
    gradient: Tensor
    mean: Tensor
    square: Tensor
    rate: Tensor
    decay: float
    matrices: tuple[torch.Size, ...]  # their shapes, if the stretch is Muon's


class Optimizer:
    """AdamW, QHAdam, or Muon for the layers' matrices with AdamW for the rest.

    The learner's tensors become views of `values`, batch norm's statistics included.
    """

    def __init__(self, learner: Learner, params: Params, *, bfloat16: bool = False) -> None:
        alike: dict[tuple[Pace, bool], list[Tensor]] = defaultdict(list)
        for name, parameter in learner.named_parameters():
            if parameter.requires_grad:
                pace = learner.pace(name)
                is_muons = params["optimizer"] == "muon" and _is_layer_matrix(parameter, pace)
                alike[pace, is_muons].append(parameter)
        alike = {kind: alike[kind] for kind in sorted(alike)}
        self.parameters = [parameter for run in alike.values() for parameter in run]
        statistics = [buffer for name, buffer in learner.named_buffers() if "running_" in name]
        self.values = _flatten([*self.parameters, *statistics])
        sizes = [sum(parameter.numel() for parameter in run) for run in alike.values()]
        self._gradient, means, squares = self.values.new_zeros(3, sum(sizes))
        # Rates and the step count are tensors, so that a CUDA graph follows their changes.
        self._factors = self.values.new_tensor([pace.rate for pace, _ in alike])
        self._rates, self._steps = self._factors.clone(), self.values.new_zeros(())
        vectors = (self.values[: len(means)], self._gradient, means, squares)
        stretches = zip(*(vector.split(sizes) for vector in vectors), strict=True)
        self._groups = []
        for own, rate, ((pace, is_muons), run) in zip(stretches, self._rates, alike.items(), strict=True):
            matrices = tuple(parameter.shape for parameter in run if is_muons)
            self._groups.append(_Group._make([*own, rate, pace.decay * params["weight_decay"], matrices]))
        self._update = self._qhadam if params["optimizer"] == "qhadam" else self._adamw
        self._product_dtype = torch.bfloat16 if bfloat16 else torch.float32
        self.beta1 = learner.momentum(0)
        self._beta2, self._max_norm = params["beta2"], params["max_gradient_norm"]

    def set_rate(self, rate: float) -> None:
        torch.mul(self._factors, rate, out=self._rates)

    def step(self, loss: Tensor) -> None:
        gradients = torch.autograd.grad(loss, self.parameters, materialize_grads=True)
        torch.cat([gradient.reshape(-1) for gradient in gradients], out=self._gradient)
        if self._max_norm:
            norm = self._gradient.dot(self._gradient).sqrt_()
            self._gradient.div_(norm.div_(self._max_norm).clamp_(min=1))
        self._steps += 1
        for group in self._groups:
            (self._muon if group.matrices else self._update)(group)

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

    def _muon(self, group: _Group) -> None:
        momentum = group.gradient.lerp(group.mean.lerp_(group.gradient, 1 - _MUON_BETA), _MUON_BETA)
        stretches = momentum.to(self._product_dtype).split([shape.numel() for shape in group.matrices])
        directions = [
            orthogonalised(stretch.view(shape)).reshape(-1) * (_MUON_SIZE * max(shape) ** 0.5)
            for stretch, shape in zip(stretches, group.matrices, strict=True)
        ]
        group.values.mul_(1 - group.rate * group.decay).addcmul_(torch.cat(directions), group.rate, value=-1)


def orthogonalised(matrix: Tensor) -> Tensor:
    """With the same singular vectors, and all but the least singular values near 1 (Jordan et al., 2024)."""
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalised(matrix.T).T
    linear, cubic, quintic = _NEWTON_SCHULZ
    matrix = matrix / (matrix.norm() + _EPSILON**2)
    for _ in range(_NEWTON_SCHULZ_STEPS):
        gram = matrix @ matrix.T
        matrix = matrix.addmm(gram.addmm(gram, gram, beta=cubic, alpha=quintic), matrix, beta=linear)
    return matrix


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


def _is_layer_matrix(parameter: Tensor, pace: Pace) -> bool:
    """Embeddings, which do not decay, and narrow heads learn better under AdamW."""
    return pace.decay > 0 and parameter.dim() == 2 and min(parameter.shape) >= _NARROWEST_MATRIX


def _flatten(tensors: Sequence[Tensor]) -> Tensor:
    flat = torch.cat([tensor.detach().reshape(-1) for tensor in tensors])
    for tensor, stretch in zip(tensors, flat.split([tensor.numel() for tensor in tensors]), strict=True):
        tensor.data = stretch.view(tensor.shape)
    return flat
