"""Batch norm for parts of a batch, and for several networks at once."""

from torch import Tensor, nn
from torch.nn import functional

_GHOST_ROWS = 128


class GhostBatchNorm(nn.BatchNorm1d):
    """Normalises each 128 rows of (rows, width) by their own statistics, all in one call.

    Part i of n holds every nth row from row i. A batch that does not divide so is one part.
    """

    running_mean: Tensor
    running_var: Tensor
    momentum: float

    def forward(self, x: Tensor) -> Tensor:
        n_parts, rest = divmod(len(x), _GHOST_ROWS)
        if not self.training or n_parts < 2 or rest:
            return super().forward(x)
        own = (self.running_mean, self.running_var, self.weight, self.bias)
        mean, variance, weight, bias = (vector.repeat(n_parts) for vector in own)
        side_by_side = x.reshape(_GHOST_ROWS, -1)
        out = functional.batch_norm(side_by_side, mean, variance, weight, bias, True, self.momentum, self.eps)
        self.running_mean.copy_(mean.view(n_parts, -1).mean(0))
        self.running_var.copy_(variance.view(n_parts, -1).mean(0))
        return out.view(x.shape)


class SeparateBatchNorm(nn.BatchNorm1d):
    """One batch norm for each member of (members, rows, width)."""

    def __init__(self, width: int, n_members: int) -> None:
        super().__init__(n_members * width)

    def forward(self, h: Tensor) -> Tensor:
        by_row = h.transpose(0, 1)
        return super().forward(by_row.flatten(1)).view(by_row.shape).transpose(0, 1).contiguous()
