"""What a search space is: checked declarations of parameters, and a portfolio."""

import math
from collections.abc import Callable, Iterable
from typing import Any, Literal, Self

from pydantic import BaseModel, ConfigDict, field_validator, model_validator

from automl.data.rows import Shape
from automl.errors import suggest
from automl.models.contract import STOP_AT, Params

Value = bool | int | float | str | None


def _number_if_spelled(value: Any) -> Any:
    """YAML 1.1 reads `1e-3` as text."""
    try:
        return float(value) if isinstance(value, str) and math.isfinite(float(value)) else value
    except ValueError:
        return value


class _Declaration(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)


class Parameter(_Declaration):
    """A range (`low`, `high`), a list of `choices`, or, with neither, the constant `default`."""

    default: Value
    low: int | float | None = None
    high: int | float | None = None
    log: bool = False
    choices: list[Value] | None = None
    allowed: list[Value] | None = None  # every legal word, where only some are searched
    # A proven value is multiplied by n to these powers: on n times the rows, and for n times the seconds.
    growth: float = 0.0
    effort: float = 0.0
    when: dict[str, list[Value]] = {}  # the parameter exists only if these earlier ones have such values

    @model_validator(mode="before")
    @classmethod
    def _fill_in(cls, given: Any) -> Any:
        if isinstance(given, list):
            given = {"choices": given}
        if not isinstance(given, dict):
            given = {"default": given}
        fields = {key: _number_if_spelled(value) for key, value in given.items()}
        if isinstance(fields.get("choices"), list):
            fields["choices"] = [_number_if_spelled(choice) for choice in fields["choices"]]
        for key in fields.keys() - cls.model_fields.keys():
            raise ValueError(f"there is no key {key!r}. {suggest(key, cls.model_fields)}")
        choices = fields.get("choices")
        return {
            "default": choices[0] if choices and isinstance(choices, list) else fields.get("low")
        } | fields

    @model_validator(mode="after")
    def _check(self) -> Self:
        if (self.low is None) != (self.high is None) or (self.low is not None and self.choices is not None):
            raise ValueError("give both `low` and `high`, or `choices`, or one value")
        if self.low is not None and self.high is not None:
            if self.low > self.high:
                raise ValueError(f"`low` ({self.low}) is above `high` ({self.high}); swap them")
            if self.log and self.low <= 0:
                raise ValueError(f"a log range needs `low` above 0, not {self.low}")
        if self.choices == []:
            raise ValueError("`choices` is empty; list at least one")
        return self

    def __str__(self) -> str:
        if self.low is not None:
            values = f"{self.low} to {self.high}{' (log)' if self.log else ''}, first {self.default}"
        else:
            values = " | ".join(map(str, self.choices or [self.default]))
        return values + "".join(
            f"; if {key} is {' or '.join(map(str, given))}" for key, given in self.when.items()
        )

    @property
    def searched(self) -> bool:
        return self.low is not None or self.choices is not None

    @property
    def integer(self) -> bool:
        return all(type(value) is int for value in (self.default, self.low or 0, self.high or 0))

    def nearest(self, value: Value) -> Value:
        """The value itself if this parameter can take it, else the closest that it can."""
        if self.low is not None and self.high is not None and isinstance(value, int | float):
            clipped = min(max(value, self.low), self.high)
            return round(clipped) if type(self.low) is type(self.high) is int else float(clipped)
        return value if self.choices is not None and value in self.choices else self.default

    def times(self, value: Any, factor: float) -> Value:
        """The multiple of a number that is nearest among those that this parameter takes, or is fixed to."""
        if factor == 1 or not value or type(value) not in (int, float):
            return value
        if self.choices:
            return min(self.choices, key=lambda choice: abs(math.log(float(choice or 1e-9) / value / factor)))
        return self.nearest(value * factor) if self.searched else type(value)(value * factor)

    def check_value(self, value: Value) -> None:
        """Raise if a user's value is not of the kind that this built-in parameter takes."""
        words = self.allowed or self.choices or [self.default]
        if type(self.default) not in (int, float):
            words = [False, True] if isinstance(self.default, bool) else words
            if value not in words:
                raise ValueError(f"{value!r} is not one of its values. {suggest(value, words)}")
        elif type(value) not in ((int,) if self.integer else (int, float)):
            raise ValueError(f"it takes {'whole numbers' if self.integer else 'numbers'}, not {value!r}")
        elif self.log and isinstance(value, int | float) and value < 0:
            raise ValueError(f"it cannot be negative, as {value!r} is")


class Config(BaseModel):
    """A portfolio entry: the values that differ from the defaults, and the tables that it suits."""

    model_config = ConfigDict(extra="allow", frozen=True)
    tables: dict[Literal["rows", "columns", "categorical", "classes"], tuple[int, int | None]] = {}

    @property
    def values(self) -> Params:
        return {name: _number_if_spelled(value) for name, value in (self.model_extra or {}).items()}

    def suits(self, n_rows: int, shape: Shape) -> bool:
        sizes = {
            "rows": n_rows,
            "columns": len(shape.cardinalities),
            "categorical": len(shape.categorical),
            "classes": shape.n_classes,
        }
        return all(
            low <= sizes[name] and (high is None or sizes[name] <= high)
            for name, (low, high) in self.tables.items()
        )


class Space(_Declaration):
    summary: str = ""
    params: dict[str, Parameter] = {}
    portfolio: list[Config] = [Config()]

    @field_validator("portfolio")
    @classmethod
    def _never_empty(cls, portfolio: list[Config]) -> list[Config]:
        return portfolio or [Config()]

    def build(self, choose: Callable[[str, Parameter], Value]) -> Params:
        """A config, from one choice for each searched parameter whose condition holds."""
        params: Params = {}
        for name, parameter in self.params.items():
            if all(key in params and params[key] in values for key, values in parameter.when.items()):
                params[name] = choose(name, parameter) if parameter.searched else parameter.default
        return params

    def complete(self, values: Params) -> Params:
        """The config of this space that is nearest to `values`, with defaults for the rest."""
        return self.build(lambda name, parameter: parameter.nearest(values.get(name, parameter.default)))

    def scaled(self, config: Params, *, growth: float = 1, effort: float = 1) -> Params:
        """The config for `growth` times as many rows, or for a fit that takes `effort` times as long."""
        present = {name: parameter for name, parameter in self.params.items() if name in config}
        return {n: p.times(config[n], growth**p.growth * effort**p.effort) for n, p in present.items()}

    def first_configs(self, n_rows: int, shape: Shape) -> list[Params]:
        configs = [self.complete(entry.values) for entry in self.portfolio if entry.suits(n_rows, shape)]
        return [config for i, config in enumerate(configs) if config not in configs[:i]]

    def overridden(self, override: Space) -> Space:
        """This space with a user's parameters, and the user's portfolio if there is one."""
        params = dict(self.params)
        for name, given in override.params.items():
            bounds = [bound for bound in (given.low, given.high) if bound is not None]
            self._check_values(name, [given.default, *bounds, *(given.choices or [])])
            built_in = self.params[name]
            update: dict[str, Any] = {"when": given.when or built_in.when, "allowed": built_in.allowed}
            if given.searched:
                update |= {
                    key: getattr(built_in, key) for key in {"growth", "effort"} - given.model_fields_set
                }
            if bounds and not built_in.integer:
                update |= {"low": float(bounds[0]), "high": float(bounds[1])}
            given = given.model_copy(update=update)
            starts_anywhere = given.searched and given.default in (given.low, *(given.choices or [])[:1])
            start = given.nearest(built_in.default if starts_anywhere else given.default)
            params[name] = given.model_copy(update={"default": start})
        if any(self.params[name].effort and not params[name].effort for name in params):
            # They act together: a lower rate without more rounds would only underfit.
            params = {
                name: parameter.model_copy(update={"effort": 0.0}) for name, parameter in params.items()
            }
        portfolio = override.portfolio if "portfolio" in override.model_fields_set else self.portfolio
        space = Space(summary=self.summary, params=params, portfolio=portfolio)
        space.check_references()
        return space

    def pinned(self, values: Params) -> Space:
        """The space whose only config is `values`, with defaults for the rest."""
        constants = {name: Parameter.model_validate({"default": value}) for name, value in values.items()}
        stop_at = {STOP_AT: constants.pop(STOP_AT)} if STOP_AT in constants else {}
        given = self.overridden(Space(params=constants))
        config = given.complete({})
        return Space(
            summary=self.summary, params={n: Parameter(default=v) for n, v in config.items()} | stop_at
        )

    def check_references(self) -> None:
        names = list(self.params)
        for position, (name, parameter) in enumerate(self.params.items()):
            for key in parameter.when.keys() - names[:position]:
                raise ValueError(f"{name}: `when` names {key!r}, which is not an earlier parameter")
        for entry in self.portfolio:
            for name in entry.values:
                self._check_values(name, [])

    def _check_values(self, name: str, values: Iterable[Value]) -> None:
        if name not in self.params:
            raise ValueError(f"there is no parameter {name!r}. {suggest(name, self.params)}")
        for value in values:
            try:
                self.params[name].check_value(value)
            except ValueError as error:
                raise ValueError(f"{name}: {error}") from None
