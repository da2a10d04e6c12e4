"""Which models a run tries, in which spaces, for how long: all that can be checked before reading data."""

import math
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

from automl.data.features import FEATURE_PARAMS
from automl.data.rows import Shape
from automl.errors import UserError
from automl.models.contract import Params
from automl.models.registry import AUTOMATIC, MODELS, check_model_name
from automl.search.space import Config, Parameter, Space
from automl.search.space_files import (
    built_in_space,
    declared_spaces,
    learnt_portfolio,
    overridden_spaces,
    pinned_spaces,
)
from automl.settings import Settings

_LEARNT_ROWS = 50_000  # up to about here, the learnt configs suit a table as they are
_DEFAULT_SECONDS = 300
_DEFAULT_SECONDS_PER_MODEL = 60


@dataclass(frozen=True)
class Lineup:
    spaces: dict[str, Space]  # by model, in the order of trying
    declared: dict[str, Any]  # what the user said of them
    learnt: set[str]  # the models that open with their learnt portfolio
    automatic: bool
    seconds: float  # infinite without a limit

    @classmethod
    def of(cls, settings: Settings) -> Self:
        if settings.device == "cuda" and settings.cluster is None:
            _check_cuda()
        path = Path(settings.spaces).expanduser() if settings.spaces else None
        declared = declared_spaces(path) if path else {}
        overrides = overridden_spaces(declared, path) if path else {}
        pinned = pinned_spaces(settings.configs or {})
        models = _model_names(settings, [name for name in overrides | pinned if name not in MODELS])
        searched = {
            model: overrides.get(model) or built_in_space(model) for model in models if model not in pinned
        }
        if settings.features == "none":
            searched |= {model: _without_features(searched[model]) for model in searched if model in MODELS}
        automatic = tuple(settings.models) == ("auto",) and not pinned
        learnt = {model for model, _ in learnt_portfolio() if automatic and model in searched}
        learnt -= {model for model, space in declared.items() if "portfolio" in space}
        searched |= {model: _with_learnt_portfolio(model, searched[model]) for model in learnt}
        default = (
            _DEFAULT_SECONDS if automatic else max(_DEFAULT_SECONDS, _DEFAULT_SECONDS_PER_MODEL * len(models))
        )
        return cls(
            spaces={model: (searched | pinned)[model] for model in models},
            declared=declared,
            learnt=learnt,
            automatic=automatic,
            seconds=settings.seconds or (math.inf if settings.trials or pinned else default),
        )

    @property
    def models(self) -> list[str]:
        return list(self.spaces)

    def first_configs(self, model: str, n_rows: int, shape: Shape) -> list[Params]:
        """Its portfolio. A learnt one grows for a table much larger than those that it was learnt on."""
        space = self.spaces[model]
        growth = max(n_rows / _LEARNT_ROWS, 1) if model in self.learnt else 1
        return [space.scaled(config, growth=growth) for config in space.first_configs(n_rows, shape)]

    def opening(self, n_rows: int, shape: Shape) -> list[str]:
        """A model for each of an automatic run's first trials. A repeat takes its next portfolio entry."""
        learnt = [
            model
            for model, config in learnt_portfolio()
            if model in self.spaces and config.suits(n_rows, shape)
        ]
        return learnt + [model for model in self.spaces if model not in learnt]

    @property
    def seconds_each(self) -> float:
        return self.seconds / (1 if self.automatic else len(self.spaces))


def _check_cuda() -> None:
    import torch

    if not torch.cuda.is_available():
        raise UserError(
            "--device cuda needs a GPU and a CUDA build of torch, and finds none. Use --device cpu."
        )


def _model_names(settings: Settings, own: list[str]) -> list[str]:
    """`own` are the user's own models, which `auto` and `all` take in."""
    names = tuple(settings.models)
    if not names:
        raise UserError(
            "--models is empty. Give auto, all, or names with commas; `automl models` lists them."
        )
    if names in (("auto",), ("all",)):
        return list(settings.configs or dict.fromkeys([*(AUTOMATIC if names == ("auto",) else MODELS), *own]))
    for name in names:
        if name not in own:
            check_model_name(name)
        if settings.configs and name not in settings.configs:
            raise UserError(f"`configs` has no config of {name}. Add one, or leave it out of --models.")
    return list(dict.fromkeys(names))


def _with_learnt_portfolio(model: str, space: Space) -> Space:
    """Its defaults come last, for the tables on which none of its configs was chosen."""
    learnt = [config for owner, config in learnt_portfolio() if owner == model]
    return space.model_copy(update={"portfolio": [*learnt, Config()]})


def _without_features(space: Space) -> Space:
    """Every generator's "off" is false or 0."""
    off = {
        name: Parameter(default=False if isinstance(parameter.default, bool) else 0)
        for name, parameter in space.params.items()
        if name in FEATURE_PARAMS
    }
    return space.model_copy(update={"params": space.params | off})
