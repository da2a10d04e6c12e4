"""Shipped folders, YAML, and writes that either happen whole or not at all."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import yaml

from automl.errors import UserError

MAX_YAML_BYTES = 1_000_000
MAX_YAML_DEPTH = 32
PARTIAL_SUFFIX = ".partial"


def shipped_folder(name: str) -> Path:
    """A data folder: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).parent
    return package / name if (package / name).is_dir() else package.parent / name


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` once the block has succeeded."""
    partial = path.with_name(f".{path.name}.{os.getpid()}{PARTIAL_SUFFIX}")
    try:
        yield partial
        partial.replace(path)
    finally:
        partial.unlink(missing_ok=True)


def write_atomically(path: Path, content: bytes) -> None:
    with replacing(path) as partial:
        partial.write_bytes(content)


def read_yaml(path: Path) -> dict[str, Any]:
    """The mapping in a user's YAML file."""
    try:
        if path.stat().st_size > MAX_YAML_BYTES:
            raise UserError(f"{path} is larger than {MAX_YAML_BYTES:,} bytes, the limit for a YAML file.")
        text = path.read_bytes()
        _check_structure(text, path)
        content = yaml.safe_load(text)
    except OSError as error:
        raise UserError(f"Cannot read {path}: {error.strerror}.") from None
    except yaml.MarkedYAMLError as error:
        # The default message quotes the line, which may hold a password.
        line = error.problem_mark.line + 1 if error.problem_mark else "?"
        raise UserError(f"{path} is not valid YAML: {error.problem} (line {line}).") from None
    except yaml.YAMLError:
        raise UserError(f"{path} is not YAML text. Save it as UTF-8.") from None
    if not isinstance(content, dict):
        raise UserError(f"{path} should hold `key: value` lines.")
    return content


def _check_structure(text: bytes, path: Path) -> None:
    """Refuse what would load silently wrong (a repeated key) or without bound (depth, aliases)."""
    open_collections: list[list[str | None] | None] = []  # per mapping: its keys and values so far
    for event in yaml.parse(text, Loader=yaml.SafeLoader):
        where = f"{path}, line {event.start_mark.line + 1}" if event.start_mark else path
        if isinstance(event, yaml.AliasEvent):
            raise UserError(f"{where}: YAML aliases are not supported. Write the value out.")
        if (
            isinstance(event, yaml.NodeEvent)
            and open_collections
            and (items := open_collections[-1]) is not None
        ):
            value = getattr(event, "value", None)
            if len(items) % 2 == 0 and value in items[::2]:
                raise UserError(f"{where}: the key {value!r} is given twice. Keep one.")
            items.append(value)
        if isinstance(event, yaml.CollectionStartEvent):
            open_collections.append([] if isinstance(event, yaml.MappingStartEvent) else None)
            if len(open_collections) > MAX_YAML_DEPTH:
                raise UserError(
                    f"{where}: nested more than {MAX_YAML_DEPTH} deep, the limit for a YAML file."
                )
        elif isinstance(event, yaml.CollectionEndEvent):
            open_collections.pop()
