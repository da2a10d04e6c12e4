"""A network with an exit after every block, trained as a boosted sum (BoostNet; Yu and others, 2023)."""

import math
from collections.abc import Iterator

import torch
from torch import Tensor, nn

from automl.nn.dropout import DropoutReLU


def scale_gradient(h: Tensor, factor: float) -> Tensor:
    """`h` going forward; going back, the gradient times `factor`."""
    return h if factor == 1 or not h.requires_grad else h.detach().lerp(h, factor)


def confidence(scores: Tensor) -> Tensor:
    """The largest class probability of each row of logits; a single logit means two classes."""
    return scores[:, 0].abs().sigmoid() if scores.shape[1] == 1 else scores.softmax(1).amax(1)


class BoostedExits(nn.Module):
    """(rows, in_features) to every exit's scores, (rows, n_exits, out_features).

    Exit k adds its head to `reweight` times exit k - 1, which it cannot change. With `rescale`, a block
    gets the mean of the gradients from the exits after it, not their sum. Train on the sum of the exits'
    losses, and predict with the last exit or with `exit_early`.
    """

    thresholds: Tensor

    def __init__(
        self,
        in_features: int,
        out_features: int,
        *,
        n_exits: int = 3,
        width: int = 256,
        reweight: float = 0.5,
        dropout: float = 0.0,
        rescale: bool = True,
    ) -> None:
        super().__init__()
        self.reweight, self.rescale = reweight, rescale
        fans_in = [in_features] + [width] * (n_exits - 1)
        self.blocks = nn.ModuleList(
            nn.Sequential(nn.Linear(n, width, bias=False), nn.BatchNorm1d(width), DropoutReLU(dropout))
            for n in fans_in
        )
        self.heads = nn.ModuleList(nn.Linear(width, out_features) for _ in fans_in)
        self.costs = torch.tensor([(n + out_features) * width for n in fans_in]).cumsum(0).tolist()
        self.register_buffer("thresholds", torch.full((n_exits - 1,), math.inf))

    def forward(self, x: Tensor) -> Tensor:
        return torch.stack(list(self._exits(x)), 1)

    def _exits(self, h: Tensor) -> Iterator[Tensor]:
        earlier = None
        for k, (block, head) in enumerate(zip(self.blocks, self.heads, strict=True)):
            n_readers = len(self.blocks) - k if self.rescale else 1
            if k and self.rescale:
                h = scale_gradient(h, n_readers)
            h = scale_gradient(block(h), 1 / n_readers)
            scores = head(h) if earlier is None else head(h).add(earlier, alpha=self.reweight)
            earlier = scores.detach()
            yield scores

    @torch.no_grad()
    def calibrate(self, x: Tensor, ratio: float) -> float:
        """Set the thresholds so that each exit takes `ratio` times as many of the rows as the one before.

        It needs no labels. Returns the mean multiply-adds a row.
        """
        if ratio <= 0:
            raise ValueError(f"The ratio between the exits' shares must be above 0, not {ratio}.")
        shares = (torch.arange(len(self.blocks), dtype=torch.float64) * math.log(ratio)).softmax(0)
        staying, cost = torch.ones(len(x), dtype=torch.bool, device=x.device), 0
        for k, scores in enumerate(self(x).unbind(1)[:-1]):
            sure, place = confidence(scores), int(len(x) * shares[k] + 1e-9)
            ranked = sure[staying].sort(descending=True).values
            self.thresholds[k] = ranked[place - 1] if 0 < place <= len(ranked) else math.inf
            leaving = staying & (sure >= self.thresholds[k])
            staying, cost = staying & ~leaving, cost + int(leaving.sum()) * self.costs[k]
        return (cost + int(staying.sum()) * self.costs[-1]) / len(x)

    @torch.no_grad()
    def exit_early(self, x: Tensor) -> Tensor:
        """Each row's scores at the first exit that is sure enough; later blocks never see that row."""
        h = self.blocks[0](x)
        scores, rows = self.heads[0](h), torch.arange(len(x), device=x.device)
        for block, head, threshold in zip(self.blocks[1:], self.heads[1:], self.thresholds, strict=True):
            stays = confidence(scores[rows]) < threshold
            h, rows = block(h[stays]), rows[stays]
            scores[rows] = head(h) + self.reweight * scores[rows]
        return scores
