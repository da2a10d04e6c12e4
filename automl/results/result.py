"""All that is known of a finished run, in memory and in its folder."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Self

from automl.packing import pack, unpack
from automl.results.archive import EVIDENCE, Summary, read_archive, write_archive
from automl.results.export import finished_rows
from automl.results.folder import RunFolder
from automl.results.held_out import HeldOut
from automl.results.leaderboard import ENSEMBLE, Evidence
from automl.results.predictor import Predictor
from automl.results.recipe import Recipe
from automl.search.ledger import Ledger, Trial


@dataclass(frozen=True)
class Result:
    """A predictor that an estimator saved comes with its summary alone."""

    summary: Summary
    predictor: Predictor
    evidence: Evidence | None = None
    held_out: HeldOut | None = None
    trials: list[Trial] = field(default_factory=list)

    def write(self, folder: Path) -> None:
        evidence = {EVIDENCE: pack(None, self.evidence.to_arrays())} if self.evidence else {}
        write_archive(folder, self.summary, self.predictor.to_files() | evidence)
        if self.held_out:
            self.held_out.write(folder)

    @classmethod
    def read(cls, folder: Path, singles: Collection[str] | None = (), *, trust: bool = False) -> Self:
        """`singles` names the models that are to predict alone as well; None is all of them."""
        summary, files = read_archive(folder, *Predictor.FILES, EVIDENCE)
        predictor, ledger = Predictor.from_files(files, trust=trust), RunFolder(folder).ledger()
        evidence = Evidence.from_arrays(unpack(files[EVIDENCE])[1]) if EVIDENCE in files else None
        result = cls(summary, predictor, evidence, HeldOut.read(folder, predictor.recipe), list(ledger))
        return result.with_singles(ledger, singles)

    def with_singles(self, ledger: Ledger, models: Collection[str] | None = None) -> Self:
        """Add each model's best config from the trials, where a run folder keeps it out of the archive.

        On a large table that is its best fit on more rows than the finals had.
        """

        def best(model: str, number: int) -> Trial:
            return next(iter(ledger.grown(model)), ledger.of(model)[number])

        singles = {
            row.model: Recipe.of_trial(
                ledger,
                best(row.model, row.trial),
                self.evidence.train.y,
            )
            for row in self.summary.leaderboard
            if self.evidence and row.trial is not None and row.trial < len(ledger.of(row.model))
            if models is None or row.model in models
        }
        return replace(self, predictor=replace(self.predictor, singles=self.predictor.singles | singles))

    def only(self, model: str) -> Self:
        """The held-out rows' shares are those of the blend, so they stay behind."""
        predictor = self.predictor.only(model)
        return self if predictor is self.predictor else type(self)(self.summary, predictor)


def read_predictor(folder: Path, model: str | None, trust: bool) -> Predictor:
    """The blend, for which the archive alone is read, or one model."""
    if model is None:
        return Predictor.from_files(read_archive(folder, *Predictor.FILES)[1], trust=trust)
    result = Result.read(folder, singles=[model], trust=trust)
    if model != ENSEMBLE:
        finished_rows(result.summary, model)  # its error lists all the run's models, not only those just read
    return result.predictor.only(model)
