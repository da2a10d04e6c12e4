"""The base of every network: a model that is a torch module."""

import math
from collections.abc import Callable
from typing import Self

import numpy as np
import torch
from torch import Tensor

from automl.data.rows import Rows, Shape
from automl.data.states import nested, part
from automl.models.contract import Model, Params, State, Training
from automl.models.curves import Curves
from automl.models.networks.devices import choose_device, seeded, training_state
from automl.models.networks.features import Features
from automl.models.networks.inputs import InputStage
from automl.models.networks.learner import Examples, Learner, Pace
from automl.models.networks.trainer import Trainer
from automl.models.watch import Watch

_START_ROWS = 32_768  # for bins and other data-aware starts
_PREDICTED_ROWS, _SCORED_ROWS = 65_536, 512  # at a time
_CHECKPOINT_SHARES = (0.25, 0.5, 0.75)
_MOST_LOOKS = 16  # at the validation rows, unless the patience calls for more
_SMALLEST_EPOCH = 1e-6


def in_batches(
    function: Callable[[Tensor], Tensor], x: Tensor, pause: Callable[[], None] = lambda: None
) -> Tensor:
    """`function(x)` without gradients, in bounded memory. `pause` is called often, and may raise."""
    results = []
    with torch.no_grad():
        for batch in x.split(_SCORED_ROWS):
            pause()
            results.append(function(batch))
    return torch.cat(results)


def checkpoints(steps: int) -> list[int]:
    return sorted({max(1, round(share * steps)) for share in _CHECKPOINT_SHARES})


def _rows_in_reach(rows: Rows, params: Params, random: np.random.Generator) -> tuple[Rows, Params]:
    """If all the epochs are less than one pass, only that many rows need encoding."""
    n_rows = max(_START_ROWS, math.ceil(len(rows) * params["epochs"] * params["epoch_share"]))
    if n_rows >= len(rows):
        return rows, params
    chosen = np.sort(random.choice(len(rows), n_rows, replace=False))
    return rows.take(chosen), params | {"epoch_share": params["epoch_share"] * len(rows) / n_rows}


class Network(Learner, Model):
    """A subclass builds its layers in `build`, after `self.features`, and gives `forward`.

    It may also give `start`, the hooks of `Learner`, `outputs`, or in `learn` its own stages.
    """

    length = "epochs"
    scheduled = True
    table_deviation: float | None = None  # of the category tables at the start

    def __init__(self, inputs: InputStage, shape: Shape, params: Params) -> None:
        super().__init__()
        self.inputs, self.shape, self.params = inputs, shape, params
        self.features = Features(inputs.layout, params, table_deviation=self.table_deviation)
        self.build(params)

    def build(self, params: Params) -> None:
        raise NotImplementedError

    def start(self, examples: Examples) -> None:
        """Adapt the fresh layers to a shuffled sample of the training rows. Restoring does not repeat it."""

    def pace(self, name: str) -> Pace:
        is_embedding = name.startswith("features")
        return Pace(self.params["embedding_rate"], decay=0) if is_embedding else super().pace(name)

    def outputs(self, x: Tensor) -> Tensor:
        """The predictions for a batch from the input stage."""
        return self.link(self(x))

    def link(self, scores: Tensor) -> Tensor:
        """Scores to probabilities or values, averaged over any members."""
        if not self.shape.n_classes:
            out = scores[:, 0]
        elif scores.shape[1] == 1:
            out = torch.cat([-scores, scores], 1).sigmoid()
        else:
            out = scores.softmax(1)
        return out.mean(-1) if scores.dim() > 2 else out

    def begin(self, watch: Watch, pruning_epochs: list[int], *, most_looks: int = _MOST_LOOKS) -> None:
        """Tell the watch how this fit is judged."""
        epochs = self.params["epochs"]
        patience = math.ceil(self.params["patience"] * epochs)
        every = max(1, min(round(epochs / most_looks), patience // 3))
        watch.begin(patience=patience or None, checkpoints=pruning_epochs, every=every)

    def learn(self, examples: Examples, valid_x: Tensor | None, watch: Watch) -> None:
        """Train epoch by epoch, and keep the weights of the watch's best step."""
        trainer = Trainer(self, examples, self.params)
        self.begin(watch, checkpoints(self.params["epochs"]))

        def predict() -> np.ndarray:
            with trainer.as_if_ended():
                return self.predict_inputs(valid_x)

        going = True
        while going:
            trainer.epoch(watch.tick)
            going = watch.step(predict)
            if watch.improved:
                best = trainer.result()
        trainer.load(best)

    @classmethod
    def warm_up(cls) -> None:
        Curves.through([], [])(np.empty((0, 0)))

    @classmethod
    def fit(cls, training: Training) -> Self:
        device, random = choose_device(training.device), np.random.default_rng(training.seed)
        with training_state(training.threads), seeded(training.seed, device):
            inputs = InputStage.fit(training.rows.x, training.shape, training.params["scaling"], random)
            rows, params = _rows_in_reach(training.rows, training.params, random)
            network = cls(inputs, training.shape, params).eval()
            examples = network.examples(rows, training.watch.check_deadline)
            sample = examples.take(torch.randperm(len(rows))[:_START_ROWS])
            with torch.no_grad():
                network.features.start(sample)
                network.start(sample)
            valid_x = None if training.valid_x is None else inputs(training.valid_x).to(device)
            network.to(device).learn(examples.map(lambda tensor: tensor.to(device)), valid_x, training.watch)
        return cls.restore(network.cpu().state(), training.shape, training.params)  # exactly what is saved

    def examples(self, rows: Rows, pause: Callable[[], None] = lambda: None) -> Examples:
        y = torch.tensor(rows.y, dtype=torch.int64 if self.shape.n_classes else torch.float32)
        weight = None if rows.weight is None else torch.tensor(rows.weight / rows.weight.mean()).float()
        return Examples(self.inputs(rows.x, pause), y, weight)

    def predict(self, x: np.ndarray) -> np.ndarray:
        chunks = (x[start : start + _PREDICTED_ROWS] for start in range(0, len(x) or 1, _PREDICTED_ROWS))
        return np.concatenate([self.predict_inputs(self.inputs(chunk)) for chunk in chunks])

    def predict_inputs(self, x: Tensor | None) -> np.ndarray:
        """`predict` for rows that have passed the input stage."""
        if x is None:
            raise ValueError("A watch that judges predictions needs `Training.valid_x`.")
        out = in_batches(self.outputs, x).cpu().numpy().astype(np.float64)
        if not np.isfinite(out).all():
            raise FloatingPointError(
                "the fit diverged: its predictions are not finite. Lower `learning_rate`."
            )
        # Single precision rounds a tiny probability to 0, which a log loss would punish without bound.
        return out if out.ndim == 1 else (out + 1e-12) / (out + 1e-12).sum(1, keepdims=True)

    def state(self) -> State:
        weights = {name: tensor.numpy() for name, tensor in self.state_dict().items()}
        arrays = nested("weights", weights) | nested("inputs", self.inputs.state)
        return {name: np.array(array, order="C") for name, array in arrays.items()}

    @classmethod
    def restore(cls, state: State, shape: Shape, params: Params) -> Self:
        with seeded(0):
            network = cls(InputStage(part("inputs", state), params["scaling"]), shape, params)
            network.load({name: torch.tensor(array) for name, array in part("weights", state).items()})
        network.features.freeze()
        return network.eval()

    def load(self, weights: dict[str, Tensor]) -> None:
        self.load_state_dict(weights)

    @classmethod
    def shorten(cls, params: Params, share: float) -> Params | None:
        wanted, fewest = params["epochs"] * share, cls.fewest_epochs(params)
        if wanted >= fewest:
            return params | {"epochs": int(wanted)}
        epochs = min(params["epochs"], fewest)
        epoch_share = float(f"{params['epoch_share'] * wanted / epochs:.3g}")
        if epoch_share < _SMALLEST_EPOCH:
            return None
        return params | {"epochs": epochs, "epoch_share": epoch_share}

    @classmethod
    def fewest_epochs(cls, params: Params) -> int:
        """Below this, shortening makes epochs smaller rather than fewer."""
        return 4
