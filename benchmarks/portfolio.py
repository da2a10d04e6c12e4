"""Learn the order in which an automatic run tries configs, from the fits that portfolio_fits.py stored.

    python benchmarks/portfolio.py STORE > search_spaces/auto/portfolio.yaml

For each kind of table, the next config is the one whose addition to the blend gains most for its seconds.
Standard error shows what such an order gains on a table that was left out of it.
"""

import json
import sys
from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np
import yaml

from automl.metrics.metric import METRICS, Truth
from automl.search.selection import greedy_weights
from automl.search.space import Config

SIZES = ((0, 7999), (8000, None))
CLASSES = ((0, 0), (2, 2), (3, None))
LENGTH = 15
SHARES = np.array([0.1, 0.25, 0.5, 0.8, 1.0], np.float32)  # of the blend, that a newcomer may take
LIKENESS = 0.08  # what a table counts for with another size or another task
LEAST_ROOM = 0.02  # of the loss: where all configs are about equal, their differences are mostly noise
OVERHEAD = 1.5  # seconds
CANDIDATES = yaml.safe_load(Path(__file__).with_name("candidates.yaml").read_text())
PLAIN = json.dumps(["lightgbm", {}])


@dataclass
class Table:
    """A row's term is its error, or the probability of its class: what a blend must average."""

    name: str
    kind: tuple[int, int]  # places in SIZES and CLASSES
    terms: dict[str, np.ndarray]  # by config
    seconds: dict[str, float]

    def __post_init__(self) -> None:
        self.best = self.loss(self.blend(list(self.terms)))
        self.room = max(self.loss(self.terms[PLAIN]) - self.best, LEAST_ROOM * self.best)

    def loss(self, terms: np.ndarray) -> np.ndarray:
        return -np.log(terms).mean(axis=-1) if self.kind[1] else np.sqrt(np.square(terms).mean(axis=-1))

    def blend(self, configs: list[str]) -> np.ndarray:
        terms = np.stack([self.terms[config] for config in configs if config in self.terms])
        if self.kind[1]:
            truth, metric = Truth(np.zeros(terms.shape[1], int)), METRICS["log_loss"]
            return greedy_weights(terms[..., None], truth, metric) @ terms
        return greedy_weights(terms, Truth(np.zeros(terms.shape[1])), METRICS["mse"]) @ terms

    def gains(self, chosen: list[str]) -> dict[str, float]:
        """Of each config, as a share of the table's room, so that noisy tables are heard too."""
        blend = self.blend(chosen).astype(np.float32)
        reached = {c: self.loss(blend + SHARES[:, None] * (t - blend)).min() for c, t in self.terms.items()}
        return {config: max(self.loss(blend) - loss, 0) / self.room for config, loss in reached.items()}

    def regret(self, order: list[str], seconds: float) -> float:
        usable = [config for config in order if config in self.terms]
        count = max(1, np.count_nonzero(np.cumsum([self.seconds[config] for config in usable]) <= seconds))
        return float((self.loss(self.blend(usable[:count])) - self.best) / self.room)


def read_table(folder: Path) -> Table:
    terms, seconds = {}, {}
    for fit in map(np.load, sorted(folder.glob("*.npz"))):
        y, prediction = (np.concatenate([fit[f"valid{end}"], fit[f"test{end}"]]) for end in ("_y", ""))
        term = prediction - y if prediction.ndim == 1 else prediction[np.arange(len(y)), y].clip(1e-7)
        terms[str(fit["config"])], seconds[str(fit["config"])] = (
            term.astype(np.float32),
            float(fit["seconds"]),
        )
    task = 0 if prediction.ndim == 1 else 1 + (prediction.shape[1] > 2)
    return Table(folder.name, (int(fit["rows"] >= SIZES[1][0]), task), terms, seconds)


def learn(tables: list[Table], kind: tuple[int, int]) -> list[str]:
    """A plain config comes first, for a quick result. Only configs tried on this kind of table may follow."""
    weights = [LIKENESS ** np.not_equal(table.kind, kind).sum() for table in tables]
    tried = sorted({config for table in tables if table.kind == kind for config in table.terms})
    order = [PLAIN]
    while len(order) < LENGTH:
        gains = [table.gains(order) for table in tables]

        def worth(config: str, gains: list[dict[str, float]] = gains) -> float:
            known = [(each[config], w) for each, w in zip(gains, weights, strict=True) if config in each]
            gain = sum(gain * weight for gain, weight in known) / (sum(weight for _, weight in known) + 1)
            costs = [t.seconds[config] for t in tables if t.kind[0] == kind[0] and config in t.seconds]
            return gain / (np.mean(costs) + OVERHEAD)

        order.append(max((config for config in tried if config not in order), key=worth))
    return order


def narrowed(suited: dict[str, list], model: str, values: dict) -> dict[str, list]:
    """To the tables that the candidate itself is for."""
    own = next(c.tables for c in map(Config.model_validate, CANDIDATES[model]) if c.values == values)
    ranges = {name: list(bounds) for name, bounds in own.items()} | suited
    for name in own.keys() & suited.keys():
        lows, highs = zip(own[name], suited[name], strict=True)
        ranges[name] = [max(lows), min((high for high in highs if high is not None), default=None)]
    return ranges


def main(store: Path) -> None:
    tables = [read_table(folder) for folder in sorted(store.iterdir())]
    print("# Written by benchmarks/portfolio.py.\nportfolio:")
    for kind in product(range(len(SIZES)), range(len(CLASSES))):
        suited = {"rows": list(SIZES[kind[0]]), "classes": list(CLASSES[kind[1]])}
        for model, values in map(json.loads, learn(tables, kind)):
            entry = {"model": model} | values | {"tables": narrowed(suited, model, values)}
            print("  -", yaml.safe_dump(entry, default_flow_style=True, sort_keys=False, width=999), end="")
    orders = [learn([other for other in tables if other is not table], table.kind) for table in tables]
    for seconds in (3, 6, 12):
        left = np.mean([table.regret(order, seconds) for table, order in zip(tables, orders, strict=True)])
        print(f"After {seconds} s of fits, a table left out has {1 - left:.0%} of its gain.", file=sys.stderr)


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    main(Path(sys.argv[1]))
