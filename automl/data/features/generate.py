"""The generators that a config switches on, fitted together."""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Self

import numpy as np

from automl.data.cache import cached
from automl.data.features.arithmetic import Arithmetic
from automl.data.features.components import Components
from automl.data.features.fold import Fold, Generator
from automl.data.features.neighbours import Neighbours
from automl.data.features.target_encoding import Crosses, TargetEncoding
from automl.data.rows import Shape
from automl.data.states import State, nested, part
from automl.packing import pack

GENERATORS: dict[str, type[Generator]] = {
    "target_encoding": TargetEncoding,
    "crosses": Crosses,
    "arithmetic": Arithmetic,
    "neighbours": Neighbours,
    "pca": Components,
}
Generated = dict[bytes, np.ndarray]  # the columns for some rows, by the fingerprint of their generator


def switched_on(params: Mapping[str, Any]) -> dict[str, int]:
    return {name: int(params[name]) for name in (*GENERATORS, "column_selection") if params.get(name)}


@dataclass(frozen=True)
class Features:
    """The original columns, less those dropped or replaced by a generator, and then the generated ones."""

    generators: dict[str, Generator]
    kept: np.ndarray  # positions of the original columns that stay
    n_generated: int

    @classmethod
    def fit(
        cls, fold: Fold, params: Mapping[str, Any], cache: dict[Any, Any], dropped: Sequence[int] = ()
    ) -> tuple[Self, np.ndarray]:
        """The features, and the training rows' matrix, in which no row has seen its own target."""
        fitted = {
            name: cached(cache, name, partial(kind.fit, fold, amount), variant=amount)
            for name, kind in GENERATORS.items()
            if (amount := int(params.get(name) or 0))
        }
        generators, blocks = (
            {name: pair[0] for name, pair in fitted.items()},
            [pair[1] for pair in fitted.values()],
        )
        replaced = [column for generator in generators.values() for column in generator.replaced]
        kept = np.delete(np.arange(fold.rows.x.shape[1]), [*replaced, *dropped])
        features = cls(generators, kept, sum(block.shape[1] for block in blocks))
        return features, features._joined(fold.rows.x, blocks)

    def transform(self, x: np.ndarray, known: Generated | None = None) -> np.ndarray:
        """Configs fitted on one split often share a generator, so `known` keeps what each makes of `x`."""
        if known is None:
            return self._joined(x, [generator.transform(x) for generator in self.generators.values()])
        known |= {key: each.transform(x) for key, each in self._by_fingerprint.items() if key not in known}
        return self._joined(x, [known[key] for key in self._by_fingerprint])

    @cached_property
    def _by_fingerprint(self) -> dict[bytes, Generator]:
        return {
            hashlib.sha256(pack(name, each.state())).digest(): each for name, each in self.generators.items()
        }

    def _joined(self, x: np.ndarray, blocks: list[np.ndarray]) -> np.ndarray:
        is_unchanged = not self.n_generated and len(self.kept) == x.shape[1]
        return x if is_unchanged else np.hstack([x.take(self.kept, axis=1), *blocks])

    def shape(self, original: Shape) -> Shape:
        cardinalities = tuple(original.cardinalities[column] for column in self.kept)
        return Shape(cardinalities + (0,) * self.n_generated, original.n_classes)

    def state(self) -> State:
        state = {"kept": self.kept, "n_generated": np.array([self.n_generated])}
        for name, generator in self.generators.items():
            state |= nested(name, generator.state())
        return state

    @classmethod
    def restore(cls, state: State, params: Mapping[str, Any]) -> Self:
        generators = {
            name: kind.restore(part(name, state)) for name, kind in GENERATORS.items() if params.get(name)
        }
        return cls(generators, state["kept"], int(state["n_generated"][0]))
