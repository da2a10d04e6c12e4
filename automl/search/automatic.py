"""Spending the time where the blend gains most."""

from collections.abc import Iterator
from dataclasses import dataclass

from automl.search.budget import Budget, typical_fit_seconds
from automl.search.ledger import Trial, best_first
from automl.search.outlook import Outlook
from automl.search.selection import shortlist
from automl.search.strategy import Final, Offer
from automl.search.whole_fits import WholeFits

_OPENING_SHARE = 0.55  # of the time: after it, a model gets trials only for its promise
_EXPLORING_SHARE = 0.38  # of the time: spent on new trials even when the bags could use it all
# Of the time left: once the bags need that much, trials wait for them. The second holds after the opening.
_BAGS_FIRST_SHARE, _LATE_BAGS_FIRST_SHARE = 0.65, 0.1
_BAGS_BEFORE_WHOLE_FITS = 2  # an unlike second member gains more than more rows do
_NEAR_THE_BEST = 0.03
_LEADERBOARD_SHARE = 0.15  # kept back for finals that only the leaderboard needs
_FITS_IN_A_RUN = 18  # at the least, when configs are bagged


@dataclass(frozen=True)
class Automatic:
    outlook: Outlook
    budget: Budget
    whole_fits: WholeFits

    def offers(self, free: float) -> Iterator[Offer]:
        budget, ledger = self.budget, self.outlook.ledger
        if not budget.time_was_given and budget.has_stalled(sorted(ledger, key=lambda trial: trial.started)):
            return
        allowance, typical = self._allowance(free), typical_fit_seconds(ledger) or 0
        may_open = budget.share_spent < (_EXPLORING_SHARE if budget.finals_are_the_bag else _OPENING_SHARE)
        for model in self.outlook.turns(budget.plan.search_folds, may_open=may_open):
            trials = ledger.of(model)
            needed = typical_fit_seconds(trials) or 2 * typical
            if allowance > 0.7 * min(self._usual_allowance, needed) and not budget.has_stalled(trials):
                yield Offer(model, allowance)

    def finals(self, free: float) -> Iterator[Final]:
        """Seeds that were asked for come first. Otherwise the predictor's needs do."""
        bags, leading = self._bags(free), self._leaders()
        for trial in [*leading, *bags] if self.budget.seeds else bags:
            yield from self.budget.missing_seeds(trial)
        yield from self.whole_fits.finals()
        for trial in leading:
            yield from self.budget.missing_seeds(trial)

    @property
    def _usual_allowance(self) -> float:
        budget = self.budget
        if budget.seeds:
            usual = budget.core_seconds / budget.fits_per_finalist / 4
        elif budget.finals_are_the_bag:
            usual = budget.core_seconds / _FITS_IN_A_RUN
        elif budget.plan.search_folds == 1:
            return 0.6 * budget.seconds
        else:
            usual = budget.core_seconds / budget.plan.search_folds / 8
        return min(usual, budget.seconds / 4)  # however many workers there are, the finals come after it

    def _allowance(self, free: float) -> float:
        """Seconds for one fit of a new trial, after what is kept back for the finals."""
        budget, usual, bags = self.budget, self._usual_allowance, self._bags(free)
        if not any(trial.state in ("running", "complete") for trial in self.outlook.ledger):
            return min(usual, max(budget.seconds_left / 6, 1))  # a quick first result, whatever follows
        if budget.share_spent > _EXPLORING_SHARE:
            free -= self.whole_fits.kept_back(self.outlook.blend)
        bags_first = _BAGS_FIRST_SHARE if budget.share_spent < _OPENING_SHARE else _LATE_BAGS_FIRST_SHARE
        if budget.share_spent > _EXPLORING_SHARE and budget.finals_cost(bags) > bags_first * free:
            return 0.0
        leading = [trial for trial in self._leaders() if trial not in bags[:1]]
        # A good newcomer may take the place of any bag but the best.
        spare = free - budget.finals_cost(bags[:1]) - self._kept_for_leaderboard(leading)
        if budget.finals_are_the_bag or budget.seeds:
            return min(usual, spare / budget.fits_per_finalist, budget.seconds_left / 2.5)
        return min(usual, spare / budget.plan.search_folds)

    def _kept_for_leaderboard(self, leading: list[Trial]) -> float:
        budget = self.budget
        if budget.seeds:
            return budget.finals_cost(leading)
        if budget.finals_are_the_bag:  # the bags give the best models their rows
            return 0.0
        seeds = (seed for trial in leading for seed in budget.missing_seeds(trial))
        return budget.within_share(_LEADERBOARD_SHARE, seeds)

    def _leaders(self) -> list[Trial]:
        return self.outlook.ledger.leaders(self.outlook.models, self.budget.finalists)

    def _bags(self, free: float) -> list[Trial]:
        """The trials that need finals to join the blend, the most valuable first. A half-done bag stays."""
        budget, outlook = self.budget, self.outlook
        if not budget.finals_are_the_bag:
            outlook.update()
            return []
        outlook.update(lambda trial: budget.finals_cost([trial]), free)
        wanted = [trial for trial, _ in outlook.blend]
        half_done = [t for t in outlook.ledger if 2 * len(t.seeds) >= budget.n_seeds and t not in wanted]
        bags = [*wanted[:1], *half_done, *wanted[1:_BAGS_BEFORE_WHOLE_FITS]]
        spare = free - budget.finals_cost(bags) - self.whole_fits.kept_back(outlook.blend)
        for trial in wanted[_BAGS_BEFORE_WHOLE_FITS:]:
            if (cost := budget.finals_cost([trial])) <= spare or 2 * len(trial.seeds) >= budget.n_seeds:
                bags.append(trial)
                spare -= cost
        return bags + self._runners_up(bags, spare / 2 if budget.share_spent < _OPENING_SHARE else spare)

    def _runners_up(self, bags: list[Trial], free: float) -> list[Trial]:
        """One fold is a noisy judge, so configs near the best get bags too, cheap and unlike ones first."""
        listed = best_first(shortlist(self.outlook.ledger, self.outlook.metric))
        bar = listed[0].loss + _NEAR_THE_BEST * abs(listed[0].loss) if listed else 0
        near = [trial for trial in listed if trial.loss <= bar and trial not in bags]
        ahead = bags + near
        alike = {t.key: sum(other.model == t.model for other in ahead[:i]) for i, t in enumerate(ahead)}
        near.sort(key=lambda trial: (1 + alike[trial.key]) ** 2 * trial.fit_seconds)
        chosen = []
        for trial in near:
            if (cost := self.budget.finals_cost([trial])) <= free:
                chosen.append(trial)
                free -= cost
        return chosen
