"""Figures of the search: how its best score moved, and which parameters mattered."""

import warnings
from collections.abc import Sequence
from itertools import accumulate

import numpy as np
import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution
from optuna.importance import PedAnovaImportanceEvaluator
from scipy.stats import rankdata

from automl.report.charts import Chart, axis, bars, chart, colour, dots, line, rows_chart
from automl.results.leaderboard import Row
from automl.search.budget import trials_without_gain
from automl.search.ledger import Trial

optuna.logging.set_verbosity(optuna.logging.WARNING)

_FEWEST_TRIALS = 10  # of a model, for any word on its search
_TRIALS_FOR_TRUST = 50
_SHOWN_MODELS, _SHOWN_PARAMETERS = 3, 8
_BEST_SHARE = 0.25


def search_sentence(trials: Sequence[Trial], leader: str) -> str:
    """It judges the leading model's trials alone, since many poor ones of another say nothing of its room."""
    counted = [trial for trial in trials if trial.state != "interrupted"]
    own = [trial for trial in counted if trial.model == leader]
    done = f"The search ran {len(counted):,} trials and pruned {sum(t.state == 'pruned' for t in counted):,}."
    if len(own) < _FEWEST_TRIALS:
        return (
            f"{done} With only {len(own)} of {leader}, it is too early to say whether more time would help."
        )
    if (idle := trials_without_gain(own)) >= len(own) / 2:
        return f"{done} The last {idle:,} of {leader} brought no gain, so it seems to have levelled off."
    return f"{done} The later trials of {leader} still gained, so more time may help."


def search_charts(trials: Sequence[Trial], rows: Sequence[Row], sign: int, score_title: str) -> list[Chart]:
    """`sign` turns a trial's loss into its score."""
    ranked = [row.model for row in rows]
    by_model = {model: [trial for trial in trials if trial.model == model] for model in ranked}
    importances = [found for model in ranked if (found := _parameters(model, by_model[model]))]
    return [_best_so_far(trials, ranked, sign, score_title), *importances[:_SHOWN_MODELS]]


def _best_so_far(trials: Sequence[Trial], ranked: list[str], sign: int, score_title: str) -> Chart:
    ordered = sorted(trials, key=lambda trial: trial.started)
    spent = list(accumulate(trial.seconds for trial in ordered))
    data = []
    for place, model in enumerate(ranked):
        ends = [
            (at, t.loss)
            for at, t in zip(spent, ordered, strict=True)
            if (t.model, t.state) == (model, "complete")
        ]
        if ends:
            x, losses = np.array(ends).T
            best = sign * np.minimum.accumulate(losses)
            steps = line([*x, spent[-1]], [*best, best[-1]], colour(place), name=model, legendgroup=model)
            steps["line"]["shape"] = "hv"
            gains = np.unique(best, return_index=True)[1]
            data += [steps, dots(x[gains], best[gains], colour(place), 6, legendgroup=model)]
    caption = "Each model's best trial so far. These scores chose the configs, so they are optimistic."
    return chart("Best score over time", caption, data, axis("core-seconds of search"), axis(score_title))


def _parameters(model: str, trials: Sequence[Trial]) -> Chart | None:
    """Optuna's PED-ANOVA asks where the best trials lie, so a pruned trial simply counts as a poor one."""
    judged = [trial for trial in trials if trial.state in ("complete", "pruned")]
    losses = [trial.loss for trial in judged if trial.state == "complete"]
    if len(judged) < _FEWEST_TRIALS or len(set(losses)) < 2:
        return None
    kinds: dict[str, BaseDistribution] = {}
    values = {}
    for name in [name for name in judged[0].params if all(name in trial.params for trial in judged)]:
        column = [trial.params[name] for trial in judged]
        if len(levels := sorted(set(map(str, column)))) < 2:
            continue
        if all(type(value) in (int, float) for value in column):  # ranks make a log scale needless
            kinds[name], values[name] = FloatDistribution(0, 1), (rankdata(column) / len(column)).tolist()
        else:
            kinds[name], values[name] = CategoricalDistribution(levels), list(map(str, column))
    if len(kinds) < 2:
        return None
    study = optuna.create_study()
    for place, trial in enumerate(judged):
        value = trial.loss if trial.state == "complete" else max(losses) + 1
        params = {name: values[name][place] for name in kinds}
        study.add_trial(optuna.trial.create_trial(params=params, distributions=kinds, value=value))
    with warnings.catch_warnings(action="ignore"):
        evaluator = PedAnovaImportanceEvaluator(target_quantile=min(_BEST_SHARE, len(losses) / len(judged)))
        shares = list(optuna.importance.get_param_importances(study, evaluator=evaluator).items())
    names, sizes = zip(*shares[:_SHOWN_PARAMETERS], strict=True)
    caption = f"How much each parameter sets the best of {len(judged):,} trials apart from the rest."
    caption += " So few give only a hint." if len(judged) < _TRIALS_FOR_TRUST else ""
    return rows_chart(
        f"Parameters of {model}", caption, [bars(sizes)], names, axis("share", tickformat=".0%")
    )
