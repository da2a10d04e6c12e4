"""The run folder: what it holds, whose it is, and whether a call may resume it."""

import itertools
import json
import re
import secrets
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import filelock
from pydantic import BaseModel, Field

from automl.errors import UserError
from automl.files import PARTIAL_SUFFIX, write_atomically
from automl.results.identity import differences
from automl.search.ledger import Ledger
from automl.search.plan import Plan
from automl.search.space import Space

FORMAT = 5
MANIFEST, PREDICTOR, DATABASE, TRIALS, _LOCK = "run.json", "predictor.zip", "studies.db", "trials", ".lock"
HELD_OUT = "held_out.safetensors"


class Manifest(BaseModel):
    format: int = FORMAT
    reads_phrases: bool = False  # a run that began before format 5 encodes every text by components
    id: str = Field(default_factory=lambda: secrets.token_hex(4))
    name: str  # the folder's name when the run began, which its studies keep
    identity: dict[str, Any]  # all that must stay the same for its trials to be comparable
    plan: Plan
    spaces: dict[str, Space] = {}  # as first searched, so that a later release resumes the same studies
    storage: str | None = None  # the database outside the folder, without its password

    @property
    def study_prefix(self) -> str:
        return f"{self.name}-{self.id}" if self.storage else self.name


def check_format(version: object, path: Path) -> None:
    if not isinstance(version, int):
        raise UserError(f"{path} was not written by automl.")
    if version > FORMAT:
        raise UserError(
            f"{path} has format {version}, and this release reads up to {FORMAT}. Upgrade automl."
        )


@dataclass(frozen=True)
class RunFolder:
    path: Path

    def read_manifest(self) -> Manifest | None:
        path = self.path / MANIFEST
        if not path.is_file():
            return None
        try:
            content = json.loads(path.read_bytes())
            check_format(content.get("format"), path)
            return Manifest.model_validate(content)
        except UserError:
            raise
        except ValueError, AttributeError:
            raise UserError(f"{path} is damaged, or was not written by automl.") from None

    def write_manifest(self, manifest: Manifest) -> None:
        write_atomically(self.path / MANIFEST, manifest.model_dump_json(indent=1).encode())

    def ledger(self) -> Ledger:
        return Ledger(self.path / TRIALS)

    def run_files(self) -> list[str]:
        """Those of the names that a run writes which are there already."""
        names = (MANIFEST, PREDICTOR, DATABASE, TRIALS, HELD_OUT)
        return [name for name in names if (self.path / name).exists()]

    def obstacle(self, identity: dict[str, Any]) -> str | None:
        """Why a run with this identity cannot use the folder, if it cannot."""
        if self.path.exists() and not self.path.is_dir():
            return "is a file"
        try:
            manifest = self.read_manifest()
        except UserError as error:
            return f"cannot be resumed ({str(error).rstrip('.')})"
        if manifest is None:
            taken = self.run_files()
            return f"already holds a {taken[0]} that is not part of a run" if taken else None
        changed = differences(manifest.identity, identity, manifest.spaces)
        return f"holds a run with different {', '.join(changed)}" if changed else None

    @contextmanager
    def locked(self) -> Iterator[None]:
        """The system drops the lock with the process, so a killed run leaves none."""
        try:
            self.path.mkdir(parents=True, exist_ok=True)
            lock = filelock.FileLock(self.path / _LOCK).acquire(blocking=False)
        except filelock.Timeout:
            raise UserError(
                f"Another run is using {self.path}. Wait for it, or choose another --out."
            ) from None
        except OSError as error:
            raise UserError(f"Cannot write to {self.path}: {error.strerror}. Choose another --out.") from None
        with lock:
            for pattern in (f".{PREDICTOR}.*", f".{MANIFEST}.*", f".{HELD_OUT}.*", f"{TRIALS}/*/*/**/.*"):
                for leftover in self.path.glob(pattern + PARTIAL_SUFFIX):
                    leftover.unlink()
            yield


def _candidates(out: str | None, default_name: str) -> Iterator[RunFolder]:
    if out is not None:
        return iter([RunFolder(Path(out).expanduser())])
    name = re.sub(r"[^\w.-]+", "_", default_name).strip("._-")[:100] or "run"
    return numbered_folders(Path("runs"), name)


def numbered_folders(parent: Path, name: str) -> Iterator[RunFolder]:
    return (RunFolder(parent / (name if n == 1 else f"{name}-{n}")) for n in itertools.count(1))


def runs_without_phrases(out: str | None, default_name: str) -> Iterator[RunFolder]:
    """Among the folders that a call might resume."""
    for folder in itertools.takewhile(lambda folder: folder.path.exists(), _candidates(out, default_name)):
        with suppress(UserError):  # `claimed_folder` says what is wrong with it
            if (manifest := folder.read_manifest()) and not manifest.reads_phrases:
                yield folder


@contextmanager
def claimed_folder(out: str | None, default_name: str, identity: dict[str, Any]) -> Iterator[RunFolder]:
    """The named folder, or the first of the default's numbered siblings that is free or holds this run."""
    folder = next(f for f in _candidates(out, default_name) if out is not None or not f.obstacle(identity))

    def refuse_if_taken() -> None:
        if obstacle := folder.obstacle(identity):
            raise UserError(f"{folder.path} {obstacle}. Choose another --out.")

    refuse_if_taken()
    with folder.locked():
        refuse_if_taken()  # another run may have come and gone meanwhile
        yield folder


def is_part_of_a_run(path: Path) -> bool:
    """Whether `path` is, or lies inside, something that a run folder or a saved predictor consists of."""
    resolved = path.resolve()
    return any(
        part.name.startswith((MANIFEST, PREDICTOR, DATABASE, HELD_OUT, _LOCK)) or part.name == TRIALS
        for part in (resolved, *resolved.parents)
        if (part.parent / MANIFEST).exists() or (part.parent / PREDICTOR).exists()
    )
