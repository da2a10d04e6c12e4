"""Where spaces come from: the built-in files, a user's overrides and own models, and exact configs."""

import inspect
import re
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from pathlib import Path
from typing import Any

from pydantic import ValidationError

from automl.errors import UserError, suggest
from automl.files import read_yaml, shipped_folder
from automl.models.contract import ESTIMATOR, Params
from automl.models.registry import MODELS, check_model_name
from automl.search.space import Config, Parameter, Space

_FIXED = (ESTIMATOR, "passes")  # the parameters of a user's model that are ours, not its estimator's
_RESERVED = ("auto", "all", "ensemble", "baseline")


def built_in_space(model: str) -> Space:
    return Space.model_validate(
        read_yaml(shipped_folder("search_spaces") / f"{check_model_name(model)}.yaml")
    )


@cache
def learnt_portfolio() -> list[tuple[str, Config]]:
    """The configs that an automatic run opens with, in order, each with its model."""
    entries = read_yaml(shipped_folder("search_spaces") / "auto" / "portfolio.yaml")["portfolio"]
    return [(entry.pop("model"), Config.model_validate(entry)) for entry in entries]


def declared_spaces(path: Path) -> dict[str, Any]:
    """What a user's file (model name: space) or folder (MODEL.yaml) says."""
    if path.is_dir():
        overrides = {file.stem: read_yaml(file) for file in sorted(path.glob("*.y*ml"))}
        if not overrides:
            raise UserError(f"{path} holds no search space. Name each file after its model: lightgbm.yaml.")
    else:
        overrides = read_yaml(path)
        if overrides.keys() & {"params", "portfolio", ESTIMATOR}:
            overrides = {path.stem: overrides}
    return overrides


def overridden_spaces(declared: dict[str, Any], path: Path) -> dict[str, Space]:
    """The spaces that a user's file or folder, at `path`, changes."""
    spaces = {}
    for model, given in declared.items():
        with _blaming(f"The {model} space in {path}"):
            if isinstance(given, dict) and ESTIMATOR in given:
                rest = {key: value for key, value in given.items() if key != ESTIMATOR}
                spaces[model] = _own_space(model, given[ESTIMATOR], Space.model_validate(rest))
            else:
                spaces[model] = built_in_space(model).overridden(Space.model_validate(given))
    return spaces


def pinned_spaces(configs: dict[str, Params]) -> dict[str, Space]:
    spaces = {}
    for model, values in configs.items():
        with _blaming(f"The {model} config"):
            if ESTIMATOR in values:
                constants = {name: {"default": value} for name, value in values.items() if name not in _FIXED}
                spaces[model] = _own_space(
                    model, values[ESTIMATOR], Space.model_validate({"params": constants})
                )
            else:
                spaces[model] = built_in_space(model).pinned(values)
    return spaces


def _own_space(model: str, estimator: object, space: Space) -> Space:
    """A user's model: the estimator's import path joins its parameters, so that a config is complete."""
    from automl.models.own import find_estimator

    if model in (*MODELS, *_RESERVED) or not re.fullmatch(r"[a-z][a-z0-9_]{0,59}", str(model)):
        raise ValueError("a model of your own needs a new name, of lower-case letters, digits and _.")
    try:
        accepted = inspect.signature(find_estimator(str(estimator))).parameters
    except (ImportError, AttributeError, TypeError, ValueError) as error:
        raise ValueError(
            f"cannot import the estimator {estimator!r} ({error}). Write it as module:Name."
        ) from None
    if all(parameter.kind != parameter.VAR_KEYWORD for parameter in accepted.values()):
        for name in space.params.keys() - accepted.keys():
            raise ValueError(f"{estimator} has no parameter {name!r}. {suggest(name, accepted)}")
    space.check_references()
    fixed = {ESTIMATOR: Parameter(default=str(estimator)), "passes": Parameter(default=1)}
    return space.model_copy(update={"params": fixed | space.params})


@contextmanager
def _blaming(subject: str) -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        first = error.errors()[0]
        key = ".".join(map(str, first["loc"][:3]))
        cause = first["msg"].removeprefix("Value error, ")
        if first["type"] == "extra_forbidden":
            cause = "there is no such key. Parameters go under `params`"
        raise UserError(f"{subject} is not valid at {key or 'the top'}: {cause.rstrip('.')}.") from None
    except ValueError as error:
        raise UserError(f"{subject} is not valid: {error}") from None
