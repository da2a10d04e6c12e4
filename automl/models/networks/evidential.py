"""`evidential_mlp`: an MLP on entity embeddings that outputs a Dirichlet distribution over the classes.

The loss is that of Sensoy, Kaplan and Kandemir, 2018. A regression uses squared error.
"""

import math
from itertools import pairwise

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from automl.errors import UserError
from automl.models.contract import Params
from automl.models.networks.learner import Pace
from automl.models.networks.network import in_batches
from automl.models.networks.parts import OwnEmbeddings
from automl.models.networks.schedules import cosine_wave
from automl.nn import WindowDropout

_KL_EPOCHS = 10
_NARROWEST, _WIDEST_TABLE = 16, 600


def dirichlet_losses(alpha: Tensor, y: Tensor, *, digamma: bool = False) -> tuple[Tensor, Tensor]:
    """For each row: the expected error, and how far the wrong classes' evidence is from none (KL)."""
    truth, strength = torch.zeros_like(alpha).scatter_(1, y[:, None], 1), alpha.sum(1, keepdim=True)
    if digamma:
        errors = truth * (strength.digamma() - alpha.digamma())
    else:
        proba = alpha / strength
        errors = (truth - proba).square() + proba * (1 - proba) / (strength + 1)
    wrong = truth + (1 - truth) * alpha
    total = wrong.sum(1, keepdim=True)
    by_class = (wrong - 1) * (wrong.digamma() - total.digamma()) - wrong.lgamma()
    return errors.sum(1), total[:, 0].lgamma() - math.lgamma(alpha.shape[1]) + by_class.sum(1)


class EvidentialMLP(OwnEmbeddings):
    kl_weight: Tensor

    def build(self, params: Params) -> None:
        n_levels = self.inputs.layout.n_levels
        widest = min(_WIDEST_TABLE, max(2, params["max_inputs"] // max(1, len(n_levels))))
        table_widths = [min(widest, round(1.6 * n**0.56)) for n in n_levels]
        self.tables = nn.ParameterList(
            nn.init.trunc_normal_(torch.empty(size), std=0.01, a=-0.02, b=0.02)
            for size in zip(n_levels, table_widths, strict=True)
        )
        self.table_dropout = WindowDropout(params["table_dropout"])
        self.norm = nn.BatchNorm1d(self.n_numeric) if self.n_numeric else nn.Identity()
        widths = [max(_NARROWEST, round(params["width"] * params[key])) for key in ("second", "third")]
        widths = [params["width"], *widths, self.shape.n_classes or 1]
        self.layers = nn.Sequential(nn.Linear(self.n_numeric + sum(table_widths), widths[0]))
        for (n_in, n_out), share in zip(pairwise(widths), (1, 1, 0.25), strict=True):
            dropout = WindowDropout(share * params["dropout"])
            self.layers.extend([nn.ReLU(inplace=True), nn.BatchNorm1d(n_in), dropout, nn.Linear(n_in, n_out)])
        self._is_evidential = bool(self.shape.n_classes) and params["loss"] != "cross_entropy"
        self.register_buffer("kl_weight", torch.zeros(()), persistent=False)

    def forward(self, x: Tensor) -> Tensor:
        h, codes = self.norm(x[:, : self.n_numeric]), x[:, self.n_numeric :].long().T
        if len(codes):
            vectors = [table.index_select(0, own) for table, own in zip(self.tables, codes, strict=True)]
            h = torch.cat([h, self.table_dropout(torch.cat(vectors, 1))], 1)
        return self.layers(h)

    def losses(self, scores: Tensor, y: Tensor) -> Tensor:
        if not self._is_evidential:
            return super().losses(scores, y)
        errors, divergence = dirichlet_losses(
            self._alpha(scores), y, digamma=self.params["loss"] == "digamma"
        )
        return errors + self.kl_weight * divergence

    def link(self, scores: Tensor) -> Tensor:
        return functional.normalize(self._alpha(scores), p=1) if self._is_evidential else super().link(scores)

    def uncertainty(self, x: np.ndarray) -> np.ndarray:
        """For each row, from 0 to 1: the share of its belief that no evidence backs."""
        if not self._is_evidential:
            raise UserError("Only a classifier trained with `loss: evidential` or `digamma` has uncertainty.")
        return in_batches(lambda batch: 1 / self._alpha(self(batch)).mean(1), self.inputs(x)).numpy()

    def anneal(self, progress: float, rate: float) -> None:
        epoch = int(progress * self.params["epochs"])
        self.kl_weight.fill_(self.params["kl_weight"] * min(1, epoch / _KL_EPOCHS))

    def momentum(self, progress: float) -> float:
        return 0.95 - 0.1 * cosine_wave(progress)

    def pace(self, name: str) -> Pace:
        return Pace(self.params["embedding_rate"]) if name.startswith("tables") else super().pace(name)

    @staticmethod
    def _alpha(scores: Tensor) -> Tensor:
        return functional.softplus(scores) + 1
