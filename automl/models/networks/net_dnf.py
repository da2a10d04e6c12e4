"""`net_dnf`: soft formulas in disjunctive normal form, each on some columns and in its own region.

After Katzir, Elidan and El-Yaniv, 2021. Conjunctions come in triples of 2, 4 and 6 literals.
"""

import torch
from torch import Tensor, nn

from automl.models.contract import Params
from automl.models.networks.learner import Pace
from automl.models.networks.parts import Architecture, PerColumn

_SIZES = (2, 4, 6)
_TRIPLES = (2, 3, 4, 5)  # of a formula, in turn
_KEEP_CHANCES = (0.1, 0.3, 0.5, 0.7, 0.9)


def conjunction(literals: Tensor) -> Tensor:
    """A soft "and" over the second axis.

    >>> [round(value, 6) for value in conjunction(torch.tensor([[1.0, 1.0], [1.0, -1.0]])).tolist()]
    [0.905148, -0.462117]
    """
    return (literals.sum(1) + (1.5 - literals.shape[1])).tanh()


class NetDNF(Architecture):
    offered: Tensor  # (formulas, columns): the fixed random mask
    members: Tensor  # (triples, formulas)

    def build(self, params: Params) -> None:
        n_formulas, width, formulas = (
            params["formulas"],
            self.features.width,
            torch.arange(params["formulas"]),
        )
        owner = torch.repeat_interleave(torch.tensor(_TRIPLES)[formulas % len(_TRIPLES)])
        self.register_buffer("members", (owner[:, None] == formulas).float(), persistent=False)
        chances = torch.tensor(_KEEP_CHANCES)[formulas // len(_TRIPLES) % len(_KEEP_CHANCES), None]
        draws = torch.rand(n_formulas, self.n_columns)
        self.register_buffer("offered", ((draws < chances) | (draws == draws.amin(1, True))).float())
        self.per_column = PerColumn(self.features)
        self.selection = nn.Parameter(torch.full((n_formulas, self.n_columns), 1.5))
        limits = (6 / (width + sum(_SIZES) * self.members.sum(0)[owner, None])).sqrt()  # Xavier's, by formula
        self.weight = nn.Parameter(torch.empty(sum(_SIZES), len(owner), width).uniform_(-1, 1) * limits)
        self.bias = nn.Parameter(torch.zeros(sum(_SIZES) * len(owner)))
        self.centres, self.stretch = (nn.Parameter(torch.randn(n_formulas, width)) for _ in range(2))
        self.sharpness, self.l1_share = nn.Parameter(torch.tensor(2.0)), nn.Parameter(torch.zeros(()))
        self.head = nn.Linear(n_formulas, self.shape.n_outputs)
        nn.init.xavier_uniform_(self.head.weight)

    def forward(self, x: Tensor) -> Tensor:
        h = self.features(x)
        weight = self.weight * (self.members @ self.per_column(self._selected()))
        literals = nn.functional.linear(h, weight.flatten(0, 1), self.bias).tanh()
        by_size = literals.unflatten(1, self.weight.shape[:2]).split(_SIZES, 1)  # (rows, size, triples)
        triples = torch.stack([conjunction(own) for own in by_size]).sum(0)
        # Adding 1 to each conjunction is the "or": tanh(sum + count - 1.5).
        formulas = ((triples + len(_SIZES)) @ self.members - 1.5).tanh()
        return self.head(formulas * self._locality(h))

    def penalised(self, x: Tensor) -> tuple[Tensor, Tensor]:
        shares, size = self.offered / self.offered.sum(1, keepdim=True), self.selection.abs()
        l2, l1 = (((own * shares).sum(1) - self.params["beta"]).abs().mean() for own in (size.square(), size))
        return self(x), self.params["selection_penalty"] * (l2 / 2).lerp(l1, self.l1_share.sigmoid())

    def pace(self, name: str) -> Pace:
        if name == "head.weight":  # the localities sum to 1, so these weights have far to go
            return Pace(rate=self.params["formulas"] ** 0.5, decay=0)
        return super().pace(name) if name.startswith(("features", "weight")) else Pace(decay=0)

    def _selected(self) -> Tensor:
        """0 or 1 for each formula and column, with the gradient of a tanh."""
        excess = self.selection.abs() - 1
        soft = excess.tanh()
        return self.offered * (soft + (excess.sign() - soft).detach() + 1) / 2

    def _locality(self, h: Tensor) -> Tensor:
        """(rows, formulas). The square is expanded, which avoids a (rows, formulas, width) array."""
        scales = self.stretch.square()
        pulls = scales * self.centres
        squares = h.square() @ scales.T - 2 * h @ pulls.T + (pulls * self.centres).sum(1)
        return (self.sharpness.sigmoid() * (-squares.clamp(min=1e-6).sqrt()).exp()).softmax(1)
