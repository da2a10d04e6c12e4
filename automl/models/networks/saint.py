"""`saint`: attention among a row's columns, and among rows (Somepalli et al., 2021).

In training a row attends to its batch. In prediction it attends to stored training rows and itself, so
that no prediction depends on what else is predicted.
"""

import torch
from torch import Tensor, nn

from automl.models.contract import Params
from automl.models.networks.learner import Examples, Pace
from automl.models.networks.parts import OwnEmbeddings, relu_layers
from automl.nn import CategoryEmbedding, LinearEmbedding, SeparateLinear
from automl.nn.attention import Attention, TransformerLayer, references_and_self

_REFERENCES = 127
_COLUMN_HEAD_WIDTH, _ROW_HEAD_WIDTH = 16, 64
_NARROWEST = 4


class SAINT(OwnEmbeddings):
    references: Tensor

    def build(self, params: Params) -> None:
        n_tokens, n_levels = 1 + self.n_columns, self.inputs.layout.n_levels
        width = min(params["width"], max(_NARROWEST, params["max_inputs"] // n_tokens))
        self.summary = nn.Parameter(torch.randn(1, 1, width))
        self.token_tables = CategoryEmbedding(n_levels, width) if n_levels else None
        self.token_units = LinearEmbedding(self.n_numeric, params["number_units"])
        nn.init.normal_(self.token_units.weight)
        nn.init.normal_(self.token_units.bias)
        self.token_maps = SeparateLinear(params["number_units"], width, self.n_numeric)

        def layers(width: int, head_width: int) -> nn.ModuleList:
            return nn.ModuleList(
                TransformerLayer(
                    Attention(width, n_heads=params["heads"], head_width=head_width),
                    dropout=params["dropout"],
                    keep_norm=True,
                )
                for _ in range(params["layers"])
            )

        self.among_columns = layers(width, _COLUMN_HEAD_WIDTH)
        self.among_rows = layers(n_tokens * width, _ROW_HEAD_WIDTH)
        self.head = relu_layers([width, params["head_width"]], self.shape.n_outputs)
        self.register_buffer("references", torch.zeros(_REFERENCES, self.n_columns))

    def start(self, examples: Examples) -> None:
        self.references.copy_(examples.x[torch.arange(_REFERENCES) % len(examples.x)])

    def forward(self, x: Tensor) -> Tensor:
        n_rows, visible = len(x), None
        if not self.training:
            x = torch.cat([self.references, x])
            visible = references_and_self(_REFERENCES, len(x), x.device)
        h = self._tokens(x)
        for among_columns, among_rows in zip(self.among_columns, self.among_rows, strict=True):
            h = among_rows(among_columns(h).reshape(1, len(x), -1), visible).view(h.shape)
        return self.head(h[len(x) - n_rows :, 0])

    def pace(self, name: str) -> Pace:
        return (
            Pace(self.params["embedding_rate"], decay=0) if name.startswith("token") else super().pace(name)
        )

    def _tokens(self, x: Tensor) -> Tensor:
        """(rows, 1 + columns, width)."""
        tokens = [self.summary.expand(len(x), -1, -1)]
        if self.n_numeric:
            units = self.token_units(x[:, : self.n_numeric])
            tokens.append(self.token_maps(units.transpose(0, 1)).transpose(0, 1).float())
        if self.token_tables:
            tokens.append(self.token_tables(x[:, self.n_numeric :].long()))
        return torch.cat(tokens, 1)
