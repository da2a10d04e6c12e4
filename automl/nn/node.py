"""Neural oblivious decision ensembles (Popov, Morozov and Babenko, 2019)."""

from collections.abc import Callable

import torch
from torch import Tensor, nn

from automl.nn.dropout import WindowDropout
from automl.nn.sparse import entmax, entmoid, suits_kernels


def leaf_weights(gates: Tensor) -> Tensor:
    """(trees, depth, rows) to (trees, 2**depth, rows). Bit j of a leaf is 0 where it takes gate j."""
    weights = gates.new_ones(len(gates), 1, gates.shape[2])
    for gate in gates.unbind(1):
        left = weights * gate[:, None]
        weights = torch.cat([left, weights - left], 1)
    return weights


class NODELayer(nn.Module):
    """Soft oblivious trees: (rows, in_features) to (rows, n_trees, tree_dim).

    `alpha` is that of the entmax which picks each gate's inputs, and `gate_alpha` that of the gates.
    No form here builds the paper's (rows, trees, depth, leaves) tensor. Float32 on the CPU runs in fused
    kernels, unless `fused` is off; that, like any other case, takes the factored form in plain torch,
    which also has second derivatives. Call `start` once before training.

    >>> NODELayer(in_features=4, n_trees=8, depth=3, tree_dim=2, fused=False)(torch.ones(5, 4)).shape
    torch.Size([5, 8, 2])
    """

    def __init__(
        self,
        in_features: int,
        n_trees: int,
        depth: int = 6,
        tree_dim: int = 1,
        *,
        alpha: float = 1.5,
        gate_alpha: float = 1.5,
        fused: bool = True,
    ) -> None:
        super().__init__()
        if min(in_features, n_trees, depth, tree_dim, alpha, gate_alpha) < 1:
            raise ValueError(
                "Sizes and alphas must be at least 1: got "
                f"{in_features=}, {n_trees=}, {depth=}, {tree_dim=}, {alpha=}, {gate_alpha=}."
            )
        self.alpha, self.gate_alpha = alpha, gate_alpha
        self.fused = fused and depth > 1 and gate_alpha == 1.5
        self.scores = nn.Parameter(torch.rand(in_features, n_trees, depth))
        self.thresholds = nn.Parameter(torch.zeros(n_trees, depth))
        self.log_temperatures = nn.Parameter(torch.zeros(n_trees, depth))
        self.leaves = nn.Parameter(torch.randn(n_trees, tree_dim, 2**depth))

    def forward(self, x: Tensor) -> Tensor:
        return self._trees(x, summed=False).permute(2, 0, 1)

    def total(self, x: Tensor) -> Tensor:
        """The sum over trees, (rows, tree_dim), without storing each tree's output."""
        return self._trees(x, summed=True)[0].T

    def features(self, x: Tensor) -> Tensor:
        """What each gate compares with its threshold: (trees, depth, rows)."""
        return (self._selection().T @ x.T).unflatten(0, self.thresholds.shape)

    def gates(self, x: Tensor) -> Tensor:
        """(trees, depth, rows), each between 0 and 1."""
        scales = self.log_temperatures.neg().exp()
        return entmoid((self.features(x) - self.thresholds[..., None]) * scales[..., None], self.gate_alpha)

    @torch.no_grad()
    def start(self, x: Tensor, *, cutoff: float = 1.0) -> None:
        """Put each threshold at a random quantile of the rows `x`, and choose the temperatures.

        The share `cutoff` of the rows then falls where a gate is nearly linear; above 1, all do with room
        to spare.
        """
        features = self.features(x).sort().values
        thresholds = _quantiles(features, torch.rand_like(self.thresholds))
        distances = (features - thresholds[..., None]).abs()
        if cutoff < 1:
            reach = _quantiles(distances.sort().values, torch.full_like(thresholds, cutoff))
            reach = torch.where(reach > 1e-3 * distances.amax(2), reach, distances.amax(2))  # ties
        else:
            reach = distances.amax(2) / cutoff
        self.thresholds.copy_(thresholds)
        self.log_temperatures.copy_(torch.where(reach > 0, reach + 1e-6, 1).log())

    def _selection(self) -> Tensor:
        return entmax(self.scores.flatten(1), self.alpha)  # (in_features, trees * depth)

    def _trees(self, x: Tensor, *, summed: bool) -> Tensor:
        """(trees, tree_dim, rows), or with `summed` (1, tree_dim, rows)."""
        if x.shape[1:] != self.scores.shape[:1]:
            raise ValueError(f"Pass x of shape (rows, {len(self.scores)}), not {tuple(x.shape)}.")
        if self.fused and suits_kernels(self.scores):
            from automl.nn.fused import Trees  # numba is imported only by those who need it

            return Trees.apply(
                x, self._selection(), self.thresholds, self.log_temperatures, self.leaves, summed
            )
        out = self._factored(self.gates(x))
        return out.sum(0, keepdim=True) if summed else out

    def _factored(self, gates: Tensor) -> Tensor:
        """Contract the leaves with the paths through each half of the depth in turn."""
        n_trees, depth, _ = gates.shape
        low, high = (leaf_weights(half) for half in gates.tensor_split([(depth + 1) // 2], dim=1))
        partial = self.leaves.reshape(n_trees, -1, low.shape[1]) @ low  # (trees, tree_dim * high, rows)
        return (partial.unflatten(1, (-1, high.shape[1])) * high[:, None]).sum(2)


def _quantiles(ordered: Tensor, levels: Tensor) -> Tensor:
    """One quantile for each row of values sorted along the last axis."""
    position = levels[..., None] * (ordered.shape[-1] - 1)
    below, above = (ordered.gather(-1, index.long()) for index in (position.floor(), position.ceil()))
    return below.lerp(above, position.frac())[..., 0]


class DenseNODE(nn.Module):
    """Layers of trees that each read the input and all earlier trees: (rows, in) to (rows, out).

    The output is the mean over all trees. `extra_dim` more channels a tree only feed later layers, and
    `max_features` caps a layer's inputs by leaving out the oldest trees.
    """

    def __init__(
        self,
        in_features: int,
        out_features: int,
        *,
        n_layers: int,
        n_trees: int,
        depth: int,
        extra_dim: int = 0,
        max_features: int | None = None,
        dropout: float = 0.0,
        alpha: float = 1.5,
        gate_alpha: float = 1.5,
    ) -> None:
        super().__init__()
        self.out_features, self.n_trees = out_features, n_layers * n_trees
        self.dropout = WindowDropout(dropout)
        self.widths = [in_features + k * n_trees * (out_features + extra_dim) for k in range(n_layers)]
        if max_features is not None:
            self.widths = [min(width, max(max_features, in_features)) for width in self.widths]
        dims = [out_features + extra_dim] * (n_layers - 1) + [out_features]
        self.layers = nn.ModuleList(
            NODELayer(width, n_trees, depth, dim, alpha=alpha, gate_alpha=gate_alpha)
            for width, dim in zip(self.widths, dims, strict=True)
        )

    def forward(self, x: Tensor) -> Tensor:
        return self._run(x, lambda layer, inputs: self.dropout(inputs))

    @torch.no_grad()
    def start(self, x: Tensor, *, cutoff: float = 1.0) -> None:
        """`NODELayer.start`, layer by layer."""

        def started(layer: NODELayer, inputs: Tensor) -> Tensor:
            layer.start(inputs, cutoff=cutoff)
            return inputs

        self._run(x, started)

    def _run(self, x: Tensor, prepare: Callable[[NODELayer, Tensor], Tensor]) -> Tensor:
        layers: list[NODELayer] = list(self.layers)  # type: ignore[arg-type]
        inputs, earlier, totals = x, [], []
        for layer, next_width in zip(layers[:-1], self.widths[1:], strict=True):
            trees = layer(prepare(layer, inputs)).permute(1, 2, 0)  # as stored: (trees, tree_dim, rows)
            totals.append(trees.sum(0)[: self.out_features].T)
            earlier.append(trees.flatten(0, 1))
            joined = torch.cat([x.T, *earlier])  # (features, rows)
            if surplus := len(joined) - next_width:
                joined = torch.cat([x.T, joined[x.shape[1] + surplus :]])
            inputs = joined.T
        return sum(totals, layers[-1].total(prepare(layers[-1], inputs))) / self.n_trees
