"""The one source of the command's flags, the study-file keys and the estimators' parameters."""

import dataclasses
import math
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, ConfigDict, Field, TypeAdapter, ValidationError

from automl.errors import UserError, suggest
from automl.files import read_yaml

_SECONDS_PER_UNIT = {"": 1, "s": 1, "m": 60, "min": 60, "h": 3600}
_PATH_SETTINGS = ("data", "test", "spaces")
NAMED_PREFIXES = ("sklearn:", "openml:")


def parse_duration(duration: float | str) -> float:
    """Seconds.

    >>> parse_duration("90"), parse_duration("10m"), parse_duration("1.5h")
    (90.0, 600.0, 5400.0)
    """
    match = re.fullmatch(r"\s*(\d*\.?\d+(?:e[+-]?\d+)?)\s*(s|m|min|h|)\s*", str(duration).lower())
    seconds = float(match[1]) * _SECONDS_PER_UNIT[match[2]] if match else 0
    if not 0 < seconds < math.inf:
        raise ValueError("give a positive time such as 90, 10m or 2h")
    return seconds


def _as_list(value: Any) -> Any:
    """Names arrive as one string with commas, or as a list of anything that labels a column."""
    if isinstance(value, str):
        return tuple(part.strip() for part in value.split(",") if part.strip())
    return tuple(map(str, value if isinstance(value, list | tuple | set) else [value]))


def _as_text(value: Any) -> Any:
    return str(value) if isinstance(value, int | float | Path) else value


def _setting(default: Any, meaning: str, metavar: str = "TEXT") -> Any:
    return dataclasses.field(default=default, metadata={"help": meaning, "metavar": metavar})


Count = Annotated[int, Field(ge=1)]
Share = Annotated[float, Field(ge=0, lt=1)]
Seed = Annotated[int, Field(ge=0, lt=2**32)]
Duration = Annotated[float | str, BeforeValidator(parse_duration)]
Names = Annotated[Sequence[str], BeforeValidator(_as_list)]
Text = Annotated[str, BeforeValidator(_as_text)]


@dataclass(kw_only=True, repr=False, eq=False)
class CommonSettings:
    """What the command and the estimators share. Values are stored as given; `validated` checks them."""

    metric: str | Callable[..., float] | None = _setting(
        None, "The score to optimise. Default: log_loss, or rmse for regression.", "NAME"
    )
    time: Duration | None = _setting(
        None, "Wall time for this call, such as 90, 10m or 2h. Default: up to 5 minutes.", "TIME"
    )
    trials: Count | None = _setting(
        None, "Trials per model in total, pruned ones included. Without a time there is no limit.", "N"
    )
    models: Names = _setting(
        "auto", "auto spends the time where the blend gains; all, or names with commas, share it.", "NAMES"
    )
    seeds: Count | None = _setting(None, "Retrainings of each finalist. Default: 5, as time allows.", "N")
    finalists: Count = _setting(1, "Best trials of each model that are retrained.", "N")
    folds: Count | None = _setting(None, "Folds; 1 is a single validation split. Default: by size.", "K")
    predict_ms: Annotated[float, Field(gt=0)] | None = _setting(
        None, "The most milliseconds that the blend may take to predict 1,000 rows on one core.", "MS"
    )
    search_rows: Annotated[int, Field(ge=10)] | None = _setting(
        None, "The most training rows for a trial; finals get all. Default: by size and time.", "N"
    )
    features: Literal["auto", "none"] = _setting(
        "auto", "Whether trials may add and drop columns.", "auto|none"
    )
    spaces: Text | None = _setting(None, "A YAML file or folder that overrides search spaces.", "PATH")
    configs: dict[str, dict[str, Any]] | None = _setting(None, "Exact configs to train, by model; no search.")
    out: Text | None = _setting(None, "The run folder. Default: runs/<data>-<target>.", "FOLDER")
    storage: Text | None = _setting(None, "A SQLite or Postgres URL. Default: RUN/studies.db.", "URL")
    workers: Count | None = _setting(None, "Worker processes. Default: one for each core.", "N")
    cluster: Any = _setting(None, "A Dask scheduler to run on, in place of local workers.", "ADDRESS")
    device: Literal["auto", "cpu", "cuda"] = _setting("auto", "Where networks train.", "auto|cpu|cuda")

    drop: Names = _setting((), "Columns to leave out.", "COLUMNS")
    keep: Names = _setting((), "Columns to use although they look like identifiers.", "COLUMNS")
    numeric: Names = _setting((), "Columns to treat as numbers.", "COLUMNS")
    categorical: Names = _setting((), "Columns to treat as categories.", "COLUMNS")
    dates: Names = _setting((), "Columns to treat as dates or times.", "COLUMNS")
    text: Names = _setting((), "Columns to treat as free text.", "COLUMNS")
    missing: Names = _setting((), "Values that mean missing, such as -200.", "VALUES")
    decimal: Literal[".", ","] | None = _setting(None, "The decimal mark. Default: by column.", ".|,")
    date_order: Literal["dmy", "mdy"] | None = _setting(None, "How 01/02/2024 is read.", "dmy|mdy")
    positive: Any = _setting(None, "The positive class. Default: the rarer one, or 1, true or yes.", "CLASS")
    weight: Text | None = _setting(None, "The column of sample weights.", "COLUMN")
    group: Text | None = _setting(None, "The column whose groups no split may cut.", "COLUMN")
    time_column: Text | None = _setting(None, "The column that orders splits in time.", "COLUMN")
    fold_column: Text | None = _setting(None, "The column that holds your own folds.", "COLUMN")
    duplicates: Literal["split", "group"] = _setting(
        "split", "group keeps repeated rows in one fold.", "split|group"
    )


@dataclass(kw_only=True, repr=False, eq=False)
class Settings(CommonSettings):
    """Everything that describes a run."""

    __pydantic_config__ = ConfigDict(extra="forbid", allow_inf_nan=False)

    data: Text | None = _setting(None, "The table: a file, sklearn:NAME or openml:ID.")
    target: Text | None = _setting(None, "The column to predict.", "COLUMN")
    task: Literal["binary", "multiclass", "regression"] | None = _setting(
        None, "binary, multiclass or regression. Default: inferred.", "TASK"
    )
    holdout: Share = _setting(0.2, "The share of rows kept for test scores.", "SHARE")
    test: Text | None = _setting(None, "A file of test rows, in place of the holdout.", "FILE")
    seed: Seed = _setting(0, "The seed of all randomness.", "N")
    encoding: Text | None = _setting(None, "The text encoding of the file. Default: detected.", "NAME")
    separator: Text | None = _setting(None, "The character between cells. Default: detected.", "CHAR")
    header: Text | None = _setting(None, "The row with the column names, from 1, or none.", "ROW|none")
    sheet: Text | None = _setting(None, "The sheet of a workbook. Default: the first with data.", "NAME")

    @property
    def seconds(self) -> float | None:
        return None if self.time is None else parse_duration(self.time)


SETTING_NAMES = tuple(field.name for field in dataclasses.fields(Settings))


def validated(values: Mapping[str, Any]) -> Settings:
    """Settings from flags, a study file or an estimator, or an error that names the wrong one."""
    for name in values.keys() - SETTING_NAMES:
        raise UserError(f"There is no setting {name!r}. {suggest(name, SETTING_NAMES)}")
    given = {name: value for name, value in values.items() if value is not None}
    try:
        return TypeAdapter(Settings).validate_python({"models": "auto"} | given)
    except ValidationError as error:
        first = error.errors()[0]
        name, cause = str(first["loc"][0]), first["msg"].removeprefix("Value error, ")
        shown = "" if name == "storage" else f" {given[name]!r}"  # a URL may hold a password
        raise UserError(f"Invalid {name}{shown}: {cause[0].lower()}{cause[1:]}.") from None


def read_study_file(path: Path) -> dict[str, Any]:
    """The settings in a study file. Its inputs are looked up beside the file, then in the working folder."""
    values = {str(name).replace("-", "_"): value for name, value in read_yaml(path).items()}
    for name in _PATH_SETTINGS:
        value = values.get(name)
        if isinstance(value, str) and not value.startswith(NAMED_PREFIXES) and (path.parent / value).exists():
            values[name] = str(path.parent / value)
    return values
