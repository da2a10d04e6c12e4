"""Predictions for the training rows, each by models that did not learn from it."""

from pathlib import Path

import numpy as np
import pandas as pd

from automl.errors import UserError
from automl.results.export import finished_rows
from automl.results.folder import RunFolder
from automl.results.leaderboard import ENSEMBLE
from automl.results.recipe import out_of_fold_predictions
from automl.results.result import Result
from automl.results.source import data_of, opened_data, settings_of
from automl.settings import Settings


def out_of_fold_table(folder: Path, model: str | None, data: str | None) -> pd.DataFrame:
    """`row` counts the table's data rows from 0. Test rows, and rows that no fold scored, are absent."""
    result = Result.read(folder)
    evidence, target = result.evidence, result.predictor.target
    if evidence is None:
        raise UserError(f"{folder} holds a predictor without its run, so it has no out-of-fold predictions.")
    rows, estimate, decisions = evidence.blend_rows, evidence.blend_valid, evidence.blend_decisions
    if model and model != ENSEMBLE:
        number, ledger = finished_rows(result.summary, model)[0].trial, RunFolder(folder).ledger()
        if number is None or not ledger.of(model):
            raise UserError(f"{folder} has no trials, so it has only the blend's out-of-fold predictions.")
        rows, estimate = out_of_fold_predictions(ledger, ledger.of(model)[number])
        decisions = estimate
    # An estimator is given no row without a target, so only a holdout or a weight of 0 can leave one out.
    if "data" in result.summary.settings or evidence.test or evidence.train.weight is not None:
        source = data or data_of(result.summary, "Its rows cannot be numbered without it: pass --data FILE.")
        settings = settings_of(result.summary, data=source, target=target.name)
        positions = _training_positions(settings, evidence.train.y)
    else:
        positions = np.arange(len(evidence.train.y))
    columns = {
        "row": positions[rows],
        "actual": target.decode(evidence.train.y[rows]),
        "prediction": estimate if target.task == "regression" else target.decode(decisions.argmax(axis=1)),
    }
    return pd.DataFrame(
        columns | {f"proba_{label}": estimate[:, i] for i, label in enumerate(target.classes)}
    )


def _training_positions(settings: Settings, y: np.ndarray) -> np.ndarray:
    """Split the table again as the run did."""
    with opened_data(settings) as prepare:
        dataset = prepare(settings)
    if not np.array_equal(dataset.train.y, y):
        raise UserError(f"{settings.data} is not the table that this run learnt from. Pass that as --data.")
    return dataset.positions
