"""`deepgbm`: networks distilled from groups of boosted trees, plus one on binned columns (Ke et al., 2019).

The trees only teach: a fitted model holds none.
"""

from dataclasses import replace
from itertools import pairwise
from typing import Self

import torch
from torch import Tensor, nn

from automl.data.rows import Rows, Shape
from automl.models.contract import Params, Training
from automl.models.networks.deepfm import PairScores, pair_products
from automl.models.networks.learner import Examples, Learner, Pace
from automl.models.networks.network import in_batches
from automl.models.networks.parts import Architecture, PerColumn, pretrain
from automl.models.networks.teacher import Teacher
from automl.models.sampling import sampled_rows
from automl.models.watch import Watch
from automl.nn import CategoryEmbedding, SeparateLinear, WindowDropout
from automl.nn.norms import SeparateBatchNorm

_WIDTH, _BINS, _DEEP_WIDTH, _DROPOUT = 20, 32, 16, 0.5
_LEAST_DISTILLING = 0.3
_TEACHER_ROWS = 32_768


def distilling_share(epoch: int, *, decay: float, every: int) -> float:
    """
    >>> [round(distilling_share(epoch, decay=0.7, every=2), 3) for epoch in (0, 2, 4, 6, 8)]
    [1.0, 0.7, 0.49, 0.343, 0.3]
    """
    return max(_LEAST_DISTILLING, decay ** (epoch // every))


class _LeafEmbedding(Learner):
    """From the leaves that a row reaches to (groups, rows, width), from which each group's score is read."""

    def __init__(self, members: Tensor, n_leaves: int, read_out: SeparateLinear) -> None:
        super().__init__()
        self._members, (n_groups, n_trees) = members, members.shape
        self.vectors = CategoryEmbedding([n_leaves] * n_trees, _WIDTH, deviation=0.1 / n_trees**0.5)
        self.norm = SeparateBatchNorm(_WIDTH, n_groups)
        self.dropout, self.read_out = WindowDropout(_DROPOUT), read_out

    def forward(self, leaves: Tensor) -> Tensor:
        return self.norm((self._members @ self.vectors(leaves.long())).transpose(0, 1))

    def objective(self, batch: Examples, *, bfloat16: bool = False) -> Tensor:
        scores = self.read_out(self.dropout(self(batch.x))).transpose(0, 1)
        return batch.mean((scores - batch.y).square().flatten(1))


class _CategoryNetwork(nn.Module):
    """A DeepFM on codes."""

    def __init__(self, n_levels: list[int], width: int, n_outputs: int) -> None:
        super().__init__()
        self.terms = CategoryEmbedding(n_levels, n_outputs, deviation=0)
        self.vectors = CategoryEmbedding(n_levels, width, deviation=len(n_levels) ** -0.5)
        self.dropout, self.pairs = WindowDropout(_DROPOUT), PairScores(width, n_outputs)
        self.deep = nn.Sequential()
        for n_in in len(n_levels) * width, _DEEP_WIDTH:
            self.deep.extend([nn.Linear(n_in, _DEEP_WIDTH), nn.BatchNorm1d(_DEEP_WIDTH), nn.ReLU()])
        self.deep.append(PairScores(_DEEP_WIDTH, n_outputs))
        self.bias = nn.Parameter(torch.zeros(n_outputs))

    def forward(self, codes: Tensor) -> Tensor:
        vectors = self.vectors(codes)
        shallow = self.dropout(self.terms(codes)).sum(1) + self.pairs(self.dropout(pair_products(vectors)))
        return self.bias + shallow + self.deep(vectors.flatten(1))


class DeepGBM(Architecture):
    edges: Tensor
    used: Tensor
    distilling: Tensor

    def build(self, params: Params) -> None:
        layout, n_groups, n_outputs = self.inputs.layout, params["groups"], self.shape.n_outputs
        widths = [self.features.width] + [params["width"]] * (params["layers"] - 1) + [params["width"] // 2]
        self.students, self.per_column = nn.Sequential(), PerColumn(self.features)
        for n_in, n_out in pairwise(widths):
            linear = SeparateLinear(n_in, n_out, n_groups)
            self.students.extend([linear, SeparateBatchNorm(n_out, n_groups), nn.ReLU()])
        self.students.append(SeparateLinear(widths[-1], _WIDTH, n_groups))
        self.read_out = SeparateLinear(_WIDTH, n_outputs, n_groups)
        n_levels = [_BINS] * layout.n_numbers + [2] * layout.n_flags + list(layout.n_levels)
        width = min(_WIDTH, max(2, params["max_inputs"] // len(n_levels)))
        self.categories = _CategoryNetwork(n_levels, width, n_outputs)
        self.category_share = nn.Parameter(torch.zeros(()))
        self.register_buffer("edges", torch.zeros(layout.n_numbers, _BINS - 1))
        self.register_buffer("used", torch.ones(n_groups, 1, self.n_columns))
        self.register_buffer("distilling", torch.ones(()), persistent=False)

    @classmethod
    def fit(cls, training: Training) -> Self:
        """On bounded rows: each passes through the trees, and keeps its embeddings, before the first step."""
        return super().fit(replace(training, rows=sampled_rows(training)))

    def start(self, examples: Examples) -> None:
        ranks = torch.arange(1, _BINS) * len(examples.x) // _BINS
        self.edges.copy_(examples.x[:, : len(self.edges)].sort(0).values[ranks].T)

    def learn(self, examples: Examples, valid_x: Tensor | None, watch: Watch) -> None:
        device, pause = examples.x.device, watch.check_deadline
        sample = examples.take(torch.randperm(len(examples.x))[:_TEACHER_ROWS].to(device))
        rows = Rows(*(None if part is None else part.cpu().numpy() for part in sample))  # type: ignore[arg-type]
        shape = Shape((0,) * self.n_numeric + self.inputs.layout.n_levels, self.shape.n_classes)
        teacher = Teacher.fit(rows, shape, self.params, int(torch.randint(2**30, ())), pause)
        self.used.copy_(torch.tensor(teacher.columns())[:, None])

        def leaves(x: Tensor) -> Tensor:
            return torch.tensor(teacher.leaves(x.cpu().numpy()), device=device)

        targets = torch.tensor(teacher.targets(rows.x), device=device)
        self.read_out.bias.data.copy_(targets.mean(0)[:, None])
        members = torch.tensor(teacher.members(), device=device).float()
        embedding = _LeafEmbedding(members, self.params["leaves"], self.read_out).to(device)
        pretrain(embedding, sample._replace(x=leaves(sample.x), y=targets), self.params, pause)
        self.read_out.requires_grad_(False)
        taught = in_batches(
            lambda x: torch.cat([x, embedding(leaves(x)).transpose(0, 1).flatten(1)], 1), examples.x, pause
        )
        super().learn(examples._replace(x=taught), valid_x, watch)

    def forward(self, x: Tensor) -> Tensor:
        return self._scores_and_embeddings(x)[0]

    def objective(self, batch: Examples, *, bfloat16: bool = False) -> Tensor:
        """Each row of `batch.x` is followed by its leaf embeddings."""
        scores, embeddings = self._scores_and_embeddings(batch.x[:, : self.n_columns])
        taught = batch.x[:, self.n_columns :].unflatten(1, (-1, _WIDTH))  # (rows, groups, width)
        gaps = (embeddings.transpose(0, 1) - taught).square() * self.read_out.weight.abs().sum(2)
        return batch.mean(self.losses(scores, batch.y).lerp(gaps.sum((1, 2)), self.distilling))

    def anneal(self, progress: float, rate: float) -> None:
        epoch = int(progress * self.params["epochs"])
        decay, every = self.params["distilling_decay"], self.params["distilling_epochs"]
        self.distilling.fill_(distilling_share(epoch, decay=decay, every=every))

    def pace(self, name: str) -> Pace:
        return Pace(decay=0) if name == "category_share" else super().pace(name)

    def _scores_and_embeddings(self, x: Tensor) -> tuple[Tensor, Tensor]:
        embeddings = self.students(self.features(x) * self.per_column(self.used))
        bins = torch.searchsorted(self.edges, x[:, : len(self.edges)].T.contiguous()).T
        codes = torch.cat([bins, x[:, len(self.edges) :].long()], 1)
        return self.read_out(embeddings).sum(0) + self.category_share * self.categories(codes), embeddings
