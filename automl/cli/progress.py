"""What a run shows while it works: a live table on a terminal, and plain lines elsewhere."""

import math
import time
from collections import Counter

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.table import Table

from automl.cli.output import say
from automl.data.names import counted
from automl.results.grids import number
from automl.run import Observer, Run
from automl.search.job import Job

_REFRESH_SECONDS = 0.25
_QUIET_SECONDS = 30  # between plain lines when nothing improves


class Progress(Observer):
    run: Run
    stop_signal: int | None = None

    def __init__(self) -> None:
        console = Console(stderr=True)
        self._live = (
            Live(console=console, auto_refresh=False, transient=True) if console.is_terminal else None
        )
        self._best_loss = math.inf
        self._shown_at = self._said_at = time.monotonic()
        self._said_finals = False

    def begin(self, run: Run, workers: int) -> None:
        self.run = run
        for note in [*run.dataset.notes, *_plan_notes(run, workers)]:
            say(note)
        for warning in run.dataset.warnings:
            self.warn(warning)
        if self._live:
            self._live.start()

    def show(self, running: list[Job]) -> None:
        if time.monotonic() - self._shown_at < _REFRESH_SECONDS:
            return
        self._shown_at = time.monotonic()
        if self._live:
            self._live.update(Group("", self._table(running), self._bar()), refresh=True)
        else:
            self._say_news(running)

    def warn(self, message: str) -> None:
        say(f"Warning: {message}", style="yellow")

    def end(self, stop_signal: int | None) -> None:
        self.stop_signal = stop_signal
        if self._live:
            self._live.stop()
        if stop_signal:
            say("Stopping, with the best result so far. The same command resumes the run.", style="yellow")

    def _say_news(self, running: list[Job]) -> None:
        ledger, metric = self.run.ledger, self.run.metric
        best = min(ledger.ranked() + ledger.grown(), key=lambda trial: trial.loss, default=None)
        if best and best.loss < self._best_loss:
            self._best_loss = best.loss
            score = number(metric.as_score(best.loss))
            news = f"best so far: {metric.name} {score} ({best.model}, trial {best.number})"
            news += f" on {best.rows:,} rows" if best.rows else ""
        elif not self._said_finals and any(job.stage == "seed" for job in running):
            self._said_finals, news = True, "retraining the best configs over seeds"
        elif time.monotonic() - self._said_at > _QUIET_SECONDS:
            states = Counter(trial.state for trial in ledger)
            seeds = sum(len(trial.seeds) + len(trial.wholes) for trial in ledger)
            news = f"{states['complete']} trials complete, {states['pruned']} pruned, {seeds} final fits"
        else:
            return
        self._said_at = time.monotonic()
        say(f"[{clock(self._said_at - self.run.started)}] {news}")

    def _table(self, running: list[Job]) -> Table:
        ledger, metric = self.run.ledger, self.run.metric
        table = Table("model", box=None, header_style="dim", pad_edge=False)
        for heading in (f"best {metric.name}", "trials", "pruned", "finals"):
            table.add_column(heading, justify="right")
        table.add_column("now", style="cyan", no_wrap=True)
        best = {model: next(iter(ledger.ranked(model)), None) for model in self.run.lineup.models}
        for place, (model, leader) in enumerate(
            sorted(best.items(), key=lambda e: e[1].loss if e[1] else math.inf)
        ):
            trials = ledger.counted(model)
            table.add_row(
                model,
                number(metric.as_score(leader.loss)) if leader else "",
                str(len(trials)),
                str(sum(trial.state == "pruned" for trial in trials)),
                str(sum(len(trial.seeds) + len(trial.wholes) for trial in trials)),
                ", ".join(f"trial {j.trial} {j.stage} {j.index + 1}" for j in running if j.model == model),
                style="bold" if place == 0 and leader else None,
            )
        return table

    def _bar(self) -> Table:
        run, elapsed = self.run, time.monotonic() - self.run.started
        if math.isfinite(run.lineup.seconds):
            share, label = elapsed / run.lineup.seconds, f"{clock(elapsed)} of {clock(run.lineup.seconds)}"
        else:
            wanted = (run.settings.trials or 1) * len(run.lineup.models)
            done = sum(len(run.ledger.counted(model)) for model in run.lineup.models)
            share, label = done / wanted, f"{clock(elapsed)}, trial {done} of {wanted}"
        line = Table.grid(padding=(0, 1))
        line.add_row(
            ProgressBar(total=1, completed=share, width=28), label, "[dim]Ctrl-C keeps the best so far"
        )
        return line


def clock(seconds: float) -> str:
    """
    >>> clock(75)
    '1:15'
    """
    return "{}:{:02}".format(*divmod(round(seconds), 60))


def _plan_notes(run: Run, workers: int) -> list[str]:
    plan, lineup = run.plan, run.lineup
    direction = "higher" if run.metric.higher_is_better else "lower"
    splits = "one validation split" if plan.folds == 1 else f"{plan.folds} folds"
    if plan.search_folds < plan.folds:
        splits += " (trials use one of them)"
    if plan.search_rows and not plan.final_rows:
        splits += f", with {plan.search_rows:,} training rows for each trial"
    limits = [f"{counted(run.settings.trials, 'trial')} each"] if run.settings.trials else []
    limits += [f"at most {clock(lineup.seconds)}"] if math.isfinite(lineup.seconds) else []
    earlier = sum(len(run.ledger.counted(model)) for model in run.ledger.models)
    return [
        f"Scoring by {run.metric.name} ({direction} is better) on {splits}.",
        f"Trying {', '.join(lineup.models)}: {', '.join([*limits, counted(workers, 'worker')])}.",
        f"Resuming {run.folder.path}, which has {counted(earlier, 'trial')}."
        if earlier
        else f"Writing to {run.folder.path}.",
    ]
