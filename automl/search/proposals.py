"""A model's next config: its portfolio first, then its best ones at greater length, and Optuna's TPE."""

import math
import warnings
import zlib
from dataclasses import dataclass

import numpy as np
import optuna
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import TrialState

from automl.models.contract import STOP_AT, Params
from automl.search.ledger import Trial, best_first
from automl.search.pruning import reported_losses
from automl.search.space import Parameter, Space, Value

optuna.logging.set_verbosity(optuna.logging.WARNING)

_RANDOM_START = 3  # finished trials that TPE waits for
_PARENTS, _KEPT_SHARE, _TRIALS_FOR_TPE = 3, 0.75, 60  # after that many trials, half as much is kept
_LENGTHENED, _LEAST_EFFORT, _MOST_EFFORT = 2, 1.8, 3.0
_DRAWS = 20  # before a small space counts as used up


@dataclass(frozen=True)
class Proposal:
    params: Params
    portfolio_entry: int | None = None
    origin: int | None = None  # the trial whose config it lengthens


def distribution(parameter: Parameter, including: Value = None) -> BaseDistribution:
    """The parameter as Optuna describes it, widened for a value that the clock put outside its range."""
    if parameter.low is None or parameter.high is None:
        return CategoricalDistribution(parameter.choices or [])
    bounds = [parameter.low, parameter.high, *([including] if isinstance(including, int | float) else [])]
    if type(parameter.low) is type(parameter.high) is int:
        return IntDistribution(int(min(bounds)), int(max(bounds)), log=parameter.log)
    return FloatDistribution(min(bounds), max(bounds), log=parameter.log)


class Proposer:
    """Samples from a study in memory, so that a proposal costs no database round trips."""

    def __init__(self, model: str, space: Space, portfolio: list[Params], seed: int) -> None:
        self._space, self._portfolio = space, portfolio
        self._seed = [seed, zlib.crc32(model.encode())]
        self._study = optuna.create_study()
        self._told: set[int] = set()
        self._under_way: dict[int, Params] = {}  # by number in the study; TPE keeps away from them

    def propose(self, trials: list[Trial], allowance: float, skip: set[int]) -> Proposal | None:
        """A config that is not among `trials`, or None if the space has no more."""
        fitted = {trial.portfolio_entry for trial in trials if trial.state != "interrupted"}
        for entry in sorted(range(len(self._portfolio)), key=lambda entry: entry in fitted):
            if entry not in skip and not any(_settles(trial, entry, allowance) for trial in trials):
                return Proposal(self._portfolio[entry], entry)
        if math.isfinite(allowance) and (longer := self._longer(trials, allowance)):
            return longer
        self._catch_up(trials)
        # Seeded by the trial count, so that a resumed run does not replay its first draws.
        seed = int(np.random.SeedSequence([*self._seed, len(trials)]).generate_state(1)[0])
        with warnings.catch_warnings(action="ignore", category=optuna.exceptions.ExperimentalWarning):
            self._study.sampler = optuna.samplers.TPESampler(
                seed=seed, n_startup_trials=_RANDOM_START, group=True
            )
        tried = [trial.params for trial in trials if trial.state != "interrupted"] + self._portfolio
        kept = self._kept_values(trials, np.random.default_rng(seed))
        for draw in range(_DRAWS):
            asked = self._study.ask()
            if (params := self._draw(asked, {} if draw else kept)) not in tried:
                self._under_way[asked.number] = params
                return Proposal(params)
            self._study.tell(asked, state=TrialState.FAIL)
        return None

    def grown(self, trial: Trial, growth: float, effort: float) -> Params:
        """The trial's config, as long as before the clock shortened it, for `growth` times its rows."""
        entry = trial.portfolio_entry
        config = self._space.complete(trial.params) if entry is None else self._portfolio[entry]
        return self._space.scaled(config, growth=growth, effort=effort)

    def _longer(self, trials: list[Trial], allowance: float) -> Proposal | None:
        """One of the best configs with more effort, if the time allows and it was still learning."""
        for trial in best_first(trials)[:_LENGTHENED]:
            effort = min(allowance / trial.folds[0].seconds, _MOST_EFFORT)
            has_overfitted = trial.final_params.get(STOP_AT, math.inf) < 0.75 * trial.params.get("epochs", 0)
            is_spent = any(other.origin == trial.number or _is_second_link(trial, other) for other in trials)
            if effort < _LEAST_EFFORT or has_overfitted or is_spent:
                continue
            params = self._space.scaled(trial.params, effort=effort)
            # A higher limit changes nothing for a fit that stopped well before the old one.
            unreached = {
                name for name, steps in trial.final_params.items() if steps != trial.params.get(name)
            }
            if any(value != trial.params[name] for name, value in params.items() if name not in unreached):
                return Proposal(params, origin=trial.number)
        return None

    def _kept_values(self, trials: list[Trial], random: np.random.Generator) -> Params:
        """Some values of one of the best configs. From few trials, TPE draws them nearly at random."""
        if not (best := best_first(trials)[:_PARENTS]):
            return {}
        parent = self._space.complete(best[random.integers(len(best), size=2).min()].params)
        share = _KEPT_SHARE * _TRIALS_FOR_TPE / (_TRIALS_FOR_TPE + len(trials))
        return {name: value for name, value in parent.items() if random.random() < share}

    def _draw(self, asked: optuna.Trial, kept: Params) -> Params:
        def choose(name: str, parameter: Parameter) -> Value:
            if name in kept:
                return kept[name]
            match distribution(parameter):
                case IntDistribution(low=low, high=high, log=log):
                    return asked.suggest_int(name, low, high, log=log)
                case FloatDistribution(low=start, high=stop, log=log):
                    return asked.suggest_float(name, start, stop, log=log)
            return asked.suggest_categorical(name, parameter.choices or [])

        return self._space.build(choose)

    def _catch_up(self, trials: list[Trial]) -> None:
        """An ended draw gives way to the trial as it was really fitted. A failure counts as pruned."""
        running = [trial.params for trial in trials if trial.state == "running"]
        for number in [number for number, params in self._under_way.items() if params not in running]:
            del self._under_way[number]
            self._study.tell(number, state=TrialState.FAIL)
        for trial in trials:
            if trial.state in ("complete", "pruned", "failed") and trial.number not in self._told:
                self._told.add(trial.number)
                declared = self._space.params
                params = {n: v for n, v in self._space.complete(trial.params).items() if declared[n].searched}
                finished = optuna.trial.create_trial(
                    state=TrialState.COMPLETE if trial.state == "complete" else TrialState.PRUNED,
                    value=trial.loss if trial.state == "complete" else None,
                    params=params,
                    distributions={name: distribution(declared[name]) for name in params},
                    intermediate_values=reported_losses(trial),
                )
                self._study.add_trial(finished)


def _is_second_link(trial: Trial, other: Trial) -> bool:
    """Whether `trial` lengthens `other`, which was itself lengthened. More would only make models huge."""
    return trial.origin == other.number and other.origin is not None


def _settles(trial: Trial, entry: int, allowance: float) -> bool:
    """Whether the trial leaves no reason to fit this portfolio entry again."""
    deserves_longer = trial.shortened_to is not None and allowance > 3 * trial.shortened_to
    return trial.portfolio_entry == entry and trial.state != "interrupted" and not deserves_longer
