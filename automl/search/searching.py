"""Setting up the trials and the finals of an experiment."""

import time
from collections.abc import Callable
from statistics import fmean

from automl.metrics.metric import Truth
from automl.search.automatic import Automatic
from automl.search.budget import Budget
from automl.search.comparison import Comparison
from automl.search.experiment import Experiment
from automl.search.growing import Growing
from automl.search.ledger import Trial
from automl.search.lineup import Lineup
from automl.search.outlook import Outlook
from automl.search.planning import seconds_a_row
from automl.search.proposals import Proposer
from automl.search.scheduler import Scheduler
from automl.search.strategy import Strategy
from automl.search.whole_fits import WholeFits


def budget_for(experiment: Experiment, workers: int, started: float, seconds: float) -> Budget:
    """What is left of the `seconds` since `started`, less the time to blend and to write the result."""
    settings, plan, n_rows = experiment.settings, experiment.plan, len(experiment.dataset.train)
    blended_cells = n_rows * (experiment.dataset.shape.n_classes + 4) * (1 if plan.folds > 1 else 0.1)
    to_conclude = 0.25 + min(0.005 * seconds, 10) + 5e-7 * blended_cells
    return Budget(
        plan=plan,
        workers=workers,
        started=time.monotonic(),
        ends=started + seconds - min(to_conclude, 0.25 * seconds),
        trials=settings.trials,
        seeds=settings.seeds,
        finalists=settings.finalists,
        time_was_given=settings.time is not None,
        final_row_ratio=(plan.final_rows or n_rows) / experiment.trial_rows,
        whole_row_ratio=0 if plan.final_rows else n_rows / _rows_of_a_final(experiment),
    )


def _rows_of_a_final(experiment: Experiment) -> float:
    plan, splitter = experiment.plan, experiment.dataset.splitter
    return fmean(len(plan.split(splitter, "seed", seed).train) for seed in range(plan.folds))


def scheduler_for(
    experiment: Experiment, lineup: Lineup, budget: Budget, on_change: Callable[[Trial], None]
) -> Scheduler:
    settings, shape = experiment.settings, experiment.dataset.shape
    proposers = {
        model: Proposer(
            model, space, lineup.first_configs(model, experiment.trial_rows, shape), settings.seed
        )
        for model, space in lineup.spaces.items()
    }
    strategy = _strategy(experiment, lineup, budget)
    return Scheduler(
        experiment.ledger, budget, strategy, proposers, exact=bool(settings.configs), on_change=on_change
    )


def _strategy(experiment: Experiment, lineup: Lineup, budget: Budget) -> Strategy:
    dataset, plan, ledger = experiment.dataset, experiment.plan, experiment.ledger
    if budget.unlimited or not lineup.automatic:
        return Comparison(lineup.models, ledger, budget)
    rows = plan.scored_rows(dataset.splitter, plan.search_folds)
    truth = Truth(dataset.train.y, dataset.train.weight)
    opening = lineup.opening(experiment.trial_rows, dataset.shape)
    outlook = Outlook(opening, ledger, rows, truth.take(rows), experiment.metric)
    if plan.grows and not (budget.trials or budget.seeds):
        n_rows = len(dataset.splitter.split(1, 0, 0).train)
        return Growing(outlook, budget, n_rows, seconds_a_row(dataset.train, dataset.shape))
    if budget.finals_are_the_bag:
        rows = plan.scored_rows(dataset.splitter, plan.folds)
    return Automatic(outlook, budget, WholeFits(ledger, budget, rows, truth.take(rows), experiment.metric))
