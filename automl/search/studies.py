"""One Optuna study per model, kept in step with the ledger.

A thread does the writing, so that a slow or absent database never idles a worker or loses a trial: what
could not be written is tried again, in this run or the next.
"""

import threading
from collections.abc import Mapping
from contextlib import suppress
from datetime import datetime, timedelta

import optuna
from optuna.storages import RDBStorage
from optuna.trial import FrozenTrial, TrialState
from sqlalchemy.engine import URL

from automl.metrics.metric import Metric
from automl.search import database
from automl.search.ledger import Trial
from automl.search.proposals import distribution
from automl.search.pruning import reported_losses
from automl.search.space import Parameter, Space, Value

_RETRY_SECONDS = 0.5
_STATES = {"running": TrialState.RUNNING, "complete": TrialState.COMPLETE, "pruned": TrialState.PRUNED}
# A trial's id and whether it is finished, by its start. Its number would not tell it from a trial that
# somebody else added, such as a copy of the run.
_Stored = dict[datetime | None, tuple[int, bool]]


class Studies:
    def __init__(self, url: URL, prefix: str, spaces: Mapping[str, Space], metric: Metric) -> None:
        self._url, self._prefix, self._spaces, self._metric = url, prefix, spaces, metric
        self._storage: RDBStorage | None = None
        self._study_ids: dict[str, int] = {}
        self._stored: dict[str, _Stored] = {}  # by model
        self._trials: dict[tuple[str, int], Trial] = {}
        self._pending: dict[tuple[str, int], Trial] = {}
        self._changed = threading.Condition()
        self._closing = False
        self._error = ""
        self._writer = threading.Thread(target=self._keep_writing, daemon=True)
        self._writer.start()

    def update(self, trial: Trial) -> None:
        with self._changed:
            self._pending[trial.key] = self._trials[trial.key] = trial.model_copy(deep=True)
            self._changed.notify_all()

    def close(self, seconds: float) -> str | None:
        """Wait for the last writes; return a warning if some are left."""
        with self._changed:
            self._changed.wait_for(lambda: not self._pending, seconds)
            self._closing = True
            self._changed.notify_all()
            left = len(self._pending)
        self._writer.join(0.5)
        if not left:
            return None
        return (
            f"{left} trial(s) are not yet in {database.public_url(self._url)} "
            f"({self._error or 'it is slow'}). The run folder has them, and running again writes them."
        )

    def _keep_writing(self) -> None:
        while trial := self._next():
            try:
                storage = self._storage = self._storage or database.connect(self._url)
                if not self._knows_study(storage, trial.model):
                    self._open_study(storage, trial.model)
                    continue  # an earlier trial may be due now
                self._write(storage, trial)
            except Exception as error:
                self._error = database.describe(error, self._url)
                self._study_ids.clear()  # the write may have arrived, so look again
                with self._changed:
                    self._changed.wait_for(lambda: self._closing, _RETRY_SECONDS)
                continue
            with self._changed:
                if self._pending[trial.key] is trial:
                    del self._pending[trial.key]
                self._changed.notify_all()
        if self._storage:
            database.disconnect(self._storage)

    def _next(self) -> Trial | None:
        """The trial that has waited longest, which keeps Optuna's numbers equal to the ledger's."""
        with self._changed:
            self._changed.wait_for(lambda: self._pending or self._closing)
            return None if self._closing else next(iter(self._pending.values()))

    def _write(self, storage: RDBStorage, trial: Trial) -> None:
        stored, record = self._stored[trial.model], self._as_record(trial)
        trial_id, finished = stored.get(trial.started, (None, False))
        if finished:
            return
        if trial_id is None:
            trial_id = storage.create_new_trial(self._study_ids[trial.model], record)
        elif record.state.is_finished():
            for name, value in record.params.items():
                kind = record.distributions[name]
                storage.set_trial_param(trial_id, name, kind.to_internal_repr(value), kind)
            for step, loss in record.intermediate_values.items():
                storage.set_trial_intermediate_value(trial_id, step, loss)
            for name, value in record.user_attrs.items():
                storage.set_trial_user_attr(trial_id, name, value)
            storage.set_trial_state_values(trial_id, record.state, record.values)
        stored[trial.started] = (trial_id, record.state.is_finished())

    def _knows_study(self, storage: RDBStorage, model: str) -> bool:
        """The dashboard may delete a study, and SQLite then gives its id to the next."""
        with suppress(KeyError):
            return self._study_ids[model] == storage.get_study_id_from_name(f"{self._prefix}/{model}")
        return False

    def _open_study(self, storage: RDBStorage, model: str) -> None:
        """Find or create it, and make pending just those of the model's trials that it lacks."""
        name = f"{self._prefix}/{model}"
        study = optuna.create_study(storage=storage, study_name=name, load_if_exists=True)
        study_id = storage.get_study_id_from_name(name)
        sign = "-" if self._metric.higher_is_better else ""
        # `set_metric_names` would do this with a warning, which a thread cannot safely silence.
        storage.set_study_system_attr(study_id, "study:metric_names", [sign + self._metric.name])
        stored = {t.datetime_start: (t._trial_id, t.state.is_finished()) for t in study.trials}
        self._stored[model], self._study_ids[model] = stored, study_id
        finished = {started for started, (_, is_finished) in stored.items() if is_finished}
        with self._changed:
            self._pending = {
                key: trial
                for key, trial in self._trials.items()
                if (trial.started not in finished if trial.model == model else key in self._pending)
            }
            self._changed.notify_all()

    def _as_record(self, trial: Trial) -> FrozenTrial:
        state = _STATES.get(trial.state, TrialState.FAIL)
        record = optuna.trial.create_trial(state=TrialState.RUNNING)
        if state.is_finished():  # until then the clock may still shorten the parameters
            declared = self._spaces[trial.model].params
            params = {n: v for n, v in trial.params.items() if n in declared and _can_show(declared[n], v)}
            losses = reported_losses(trial)
            attrs: dict[str, object] = {"seconds": round(trial.seconds, 3)}
            attrs |= {"rows": trial.rows, "first_tried_in": trial.origin} if trial.rows else {}
            if state == TrialState.COMPLETE:
                attrs |= {self._metric.name: self._metric.as_score(trial.loss), "config": trial.final_params}
            else:
                attrs["reason"] = trial.reason
            record = optuna.trial.create_trial(
                state=state,
                value=losses[max(losses)] if losses and state != TrialState.FAIL else None,
                params=params,
                distributions={name: distribution(declared[name], value) for name, value in params.items()},
                intermediate_values=losses,
                user_attrs=attrs,
            )
            record.datetime_complete = trial.started + timedelta(seconds=trial.seconds)
        record.datetime_start = trial.started
        return record


def _can_show(parameter: Parameter, value: Value) -> bool:
    """A study's choices cannot change, so a value that the clock put outside them is left to `config`."""
    return parameter.searched and (parameter.choices is None or value in parameter.choices)
