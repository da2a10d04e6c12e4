"""What the boosted tree models share: how their rounds are judged and shortened."""

import math

from automl.models.contract import Model, Params, Training

# Progress is rounds x learning rate, so that a slow learner is compared where a quick one was.
_CHECKPOINT_PROGRESS = (2, 5, 12)
_PATIENCE_PROGRESS = 1.5
_SCORING_PROGRESS = 0.25
_CONVERGED_PROGRESS = 20  # few tables gain much beyond this
_HIGHEST_RATE = 0.25  # beyond it, larger steps lose more than the longer path gains
_FEWEST_ROUNDS = 5


class BoostedTrees(Model):
    length = "rounds"

    @classmethod
    def shorten(cls, params: Params, share: float) -> Params | None:
        """Fewer rounds, at a higher rate if they would otherwise end far from converged."""
        rounds, rate = int(params["rounds"] * share), params["learning_rate"]
        if rounds < min(_FEWEST_ROUNDS, params["rounds"]):
            return None
        needed = min(_CONVERGED_PROGRESS / rounds, rate / share, _HIGHEST_RATE)
        worth_a_restart = needed > 1.5 * rate
        return params | {"rounds": rounds, "learning_rate": round(needed, 4) if worth_a_restart else rate}


def scoring_interval(params: Params) -> int:
    """The watch looks at the validation rows only at multiples of this many rounds, and at the last."""
    return min(max(round(_SCORING_PROGRESS / params["learning_rate"]), 1), 10)


def begin_rounds(training: Training) -> None:
    rate, every = training.params["learning_rate"], scoring_interval(training.params)
    training.watch.begin(
        patience=max(round(_PATIENCE_PROGRESS / rate), 10),
        checkpoints=[every * math.ceil(progress / rate / every) for progress in _CHECKPOINT_PROGRESS],
        every=every,
    )
