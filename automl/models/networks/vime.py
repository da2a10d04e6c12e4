"""`vime`: an encoder that learns to undo corruption, under a predictor that learns to ignore it.

After Yoon, Zhang, Jordon and van der Schaar, 2020.
"""

import torch
from torch import Tensor, nn
from torch.nn import functional

from automl.models.contract import Params
from automl.models.networks.learner import Examples, Learner
from automl.models.networks.parts import Architecture, pretrain, relu_layers
from automl.models.watch import Watch

_WIDEST_CODE = 256


def corrupt(x: Tensor, chance: float) -> Tensor:
    """Each cell, by `chance`, takes the value of its column in a random row."""
    donors = torch.randint(len(x), x.shape, device=x.device)
    return torch.where(torch.rand_like(x) < chance, x.gather(0, donors), x)


class _Pretext(Learner):
    """Without labels: which cells changed, and what were they?"""

    def __init__(self, network: VIME) -> None:
        super().__init__()
        self.encoder, self._params = network.encoder, network.params
        self._embed = network.features.forward  # not a part: targets that are trained would collapse
        self.changed = nn.Linear(network.code_width, network.n_columns)
        self.values = nn.Linear(network.code_width, network.features.width)

    def objective(self, batch: Examples, *, bfloat16: bool = False) -> Tensor:
        with torch.no_grad():
            corrupted = corrupt(batch.x, self._params["corruption"])
            clean, seen = self._embed(batch.x), self._embed(corrupted)
        code, changed = self.encoder(seen), (corrupted != batch.x).float()
        mask = functional.binary_cross_entropy_with_logits(self.changed(code), changed, reduction="none")
        value = (self.values(code) - clean).square()
        return batch.mean(mask) + self._params["value_weight"] * batch.mean(value)


class VIME(Architecture):
    def build(self, params: Params) -> None:
        # A ReLU code as narrow as a narrow table loses much of it, and the predictor sees nothing else.
        self.code_width = max(min(self.features.width, _WIDEST_CODE), params["width"])
        self.encoder = nn.Sequential(nn.Linear(self.features.width, self.code_width), nn.ReLU())
        widths = [self.code_width] + [params["width"]] * params["layers"]
        self.predictor = relu_layers(widths, self.shape.n_outputs)

    def learn(self, examples: Examples, valid_x: Tensor | None, watch: Watch) -> None:
        pretrain(_Pretext(self).to(examples.x.device), examples, self.params, watch.check_deadline)
        self.encoder.requires_grad_(False)
        super().learn(examples, valid_x, watch)

    def forward(self, x: Tensor) -> Tensor:
        return self.predictor(self.encoder(self.features(x)))

    def penalised(self, x: Tensor) -> tuple[Tensor, Tensor]:
        corrupted = corrupt(x.repeat(self.params["views"], 1), self.params["corruption"])
        scores = self(torch.cat([x, corrupted])).float().unflatten(0, (-1, len(x)))  # (1 + views, rows, out)
        return scores[0], self.params["consistency"] * scores[1:].var(0).mean()
