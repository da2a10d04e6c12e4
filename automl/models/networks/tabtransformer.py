"""`tabtransformer`: a transformer on the categories, then an MLP with the numbers (Huang et al., 2020)."""

import torch
from torch import Tensor, nn

from automl.models.contract import Params
from automl.models.networks.parts import AS_TOKENS, Architecture, relu_layers
from automl.nn.attention import Attention, TransformerLayer

_HEAD_WIDTH = 16


class TabTransformer(Architecture):
    fixed = AS_TOKENS

    def build(self, params: Params) -> None:
        self.transformer = nn.Sequential()
        if tables := self.features.tables:
            for _ in range(params["layers"]):
                attention = Attention(
                    tables.width,
                    n_heads=params["heads"],
                    head_width=_HEAD_WIDTH,
                    dropout=params["attention_dropout"],
                )
                self.transformer.append(TransformerLayer(attention, dropout=params["dropout"]))
        n_inputs = self.features.width
        hidden = [max(params["min_width"], factor * (n_inputs // 8)) for factor in (4, 2)]
        self.head = relu_layers([n_inputs, *hidden], self.shape.n_outputs)

    def forward(self, x: Tensor) -> Tensor:
        h, tokens = self.numbers_and_tokens(x)
        return self.head(h if tokens is None else torch.cat([h, self.transformer(tokens).flatten(1)], 1))
