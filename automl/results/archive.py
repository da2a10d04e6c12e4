"""`predictor.zip`: a predictor and the scores that describe it, in one file so that they change together."""

import json
import os
import zipfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from pydantic import BaseModel
from safetensors import SafetensorError

from automl.data.rows import Task
from automl.errors import UserError
from automl.files import replacing
from automl.packing import unpack
from automl.results.folder import FORMAT, MANIFEST, PREDICTOR, check_format
from automl.results.leaderboard import Row

HEAD, EVIDENCE = "predictor.safetensors", "evidence.safetensors"
_SUMMARY = "summary.json"
_FIRST_FORMAT_WITH_PHRASES = 5


class Summary(BaseModel):
    format: int = FORMAT
    versions: dict[str, str]
    settings: dict[str, Any]  # those that repeat the run, with its guesses filled in
    task: Task
    positive: int | None
    higher_is_better: bool = False
    leaderboard: list[Row]
    notes: list[str] = []  # what was read and guessed
    warnings: list[str] = []
    refit_of: str | None = None  # the name of the run whose winners were trained again


def write_archive(folder: Path, summary: Summary, files: Mapping[str, bytes]) -> None:
    with replacing(folder / PREDICTOR) as partial, partial.open("wb") as stream:
        with zipfile.ZipFile(stream, "w") as archive:
            archive.writestr(_SUMMARY, summary.model_dump_json(indent=1))
            for name, content in files.items():
                archive.writestr(name, content)
        stream.flush()
        os.fsync(stream.fileno())  # on disk before it takes the last one's place


def read_archive(folder: Path, *names: str) -> tuple[Summary, dict[str, bytes]]:
    """The summary, and those files whose names start with one of `names`."""
    with _opened(folder) as archive:
        content = json.loads(archive.read(_SUMMARY))
        check_format(content.get("format"), folder / PREDICTOR)
        files = {name: archive.read(name) for name in archive.namelist() if name.startswith(names)}
        summary = Summary.model_validate(content)
        if summary.format < _FIRST_FORMAT_WITH_PHRASES:
            _pin_texts(summary, archive.read(HEAD))
        return summary, files


def _pin_texts(summary: Summary, head: bytes) -> None:
    """Its configs were chosen on components, which a short text gets only if the settings name it."""
    columns = unpack(head)[0]["schema"]["columns"]
    if texts := [column["name"] for column in columns if column["kind"] == "text"]:
        summary.settings["text"] = list(dict.fromkeys([*summary.settings.get("text", ()), *texts]))


@contextmanager
def _opened(folder: Path) -> Iterator[zipfile.ZipFile]:
    path = folder / PREDICTOR
    if not path.is_file():
        if (folder / MANIFEST).is_file():
            raise UserError(f"The run in {folder} has no result yet. Wait for it, or run its command again.")
        raise UserError(f"{folder} is not a run folder. Give the folder that `automl run` printed.")
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive
    except UserError:
        raise
    except (zipfile.BadZipFile, SafetensorError, KeyError, ValueError) as error:
        raise UserError(
            f"{path} is damaged, or was not written by automl ({type(error).__name__})."
        ) from None
