"""A run for a Python caller: it warns where the command prints, and needs no folder."""

import tempfile
import warnings
from contextlib import nullcontext
from dataclasses import replace

from automl.models.registry import MODELS
from automl.results.leaderboard import doubt_about
from automl.results.result import Result
from automl.run import DataOpener, Observer, Run, execute
from automl.search.executor import open_executor
from automl.search.lineup import Lineup
from automl.settings import Settings


def run_in_python(settings: Settings, open_data: DataOpener, started: float) -> Result:
    lineup, observer, is_scratch = Lineup.of(settings), _Warner(), settings.out is None
    scratch = tempfile.TemporaryDirectory(prefix="automl-") if is_scratch else nullcontext(settings.out)
    with scratch as out, open_executor(settings, lineup.models) as executor:
        placed = replace(settings, out=out)
        result = execute(placed, lineup, executor, open_data, observer, started=started, scratch=is_scratch)
        result = result.with_singles(observer.ledger)
    if lineup.spaces.keys() - MODELS.keys():  # the caller has just run these models' code
        result = replace(result, predictor=replace(result.predictor, trust=True))
    if doubt := doubt_about(result.summary.leaderboard):
        observer.warn(doubt)
    return result


class _Warner(Observer):
    def begin(self, run: Run, workers: int) -> None:
        self.ledger = run.ledger
        for message in run.dataset.warnings:
            self.warn(message)

    def warn(self, message: str) -> None:
        warnings.warn(message, stacklevel=2)

    def end(self, stop_signal: int | None) -> None:
        if stop_signal:
            self.warn("The search was interrupted. The estimator holds the best result so far.")
