"""Transformer layers on a table's columns and rows, as in TabTransformer and SAINT."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from automl.nn.dropout import WindowDropout

_MOST_HIDDEN = 1024  # a whole row of a wide table would otherwise cost its width squared


class Attention(nn.Module):
    """Self-attention among the tokens of (sets, tokens, width). `visible` is a (tokens, tokens) mask."""

    def __init__(self, width: int, *, n_heads: int, head_width: int, dropout: float = 0.0) -> None:
        super().__init__()
        self._n_heads, self._dropout = n_heads, dropout
        self.project = nn.Linear(width, 3 * n_heads * head_width, bias=False)
        self.join = nn.Linear(n_heads * head_width, width)

    def forward(self, h: Tensor, visible: Tensor | None = None) -> Tensor:
        projected = self.project(h).unflatten(2, (3, self._n_heads, -1))
        query, key, value = projected.permute(2, 0, 3, 1, 4)  # each (sets, heads, tokens, head width)
        dropout = self._dropout if self.training else 0.0
        heads = functional.scaled_dot_product_attention(query, key, value, visible, dropout)
        return self.join(heads.transpose(1, 2).flatten(2))


class GatedFeedForward(nn.Module):
    """A hidden layer whose one half, through a GELU, gates the other."""

    def __init__(self, width: int, *, dropout: float = 0.0) -> None:
        super().__init__()
        hidden = min(4 * width, _MOST_HIDDEN)
        # Two maps rather than one that is split: the halves stay contiguous.
        self.values, self.gates = nn.Linear(width, hidden), nn.Linear(width, hidden)
        self.out = nn.Sequential(WindowDropout(dropout), nn.Linear(hidden, width))

    def forward(self, h: Tensor) -> Tensor:
        return self.out(self.values(h) * functional.gelu(self.gates(h)))


class TransformerLayer(nn.Module):
    """Attention, then a feed-forward part, each on a normalised copy of (sets, tokens, width).

    With `keep_norm`, as in SAINT, each is added to that copy rather than to its input.
    """

    def __init__(self, attention: Attention, *, dropout: float = 0.0, keep_norm: bool = False) -> None:
        super().__init__()
        width, self._keep_norm = attention.join.out_features, keep_norm
        self.attention, self.feed_forward = attention, GatedFeedForward(width, dropout=dropout)
        self.first_norm, self.second_norm = nn.LayerNorm(width), nn.LayerNorm(width)

    def forward(self, h: Tensor, visible: Tensor | None = None) -> Tensor:
        normed = self.first_norm(h)
        h = (normed if self._keep_norm else h) + self.attention(normed, visible)
        normed = self.second_norm(h)
        return (normed if self._keep_norm else h) + self.feed_forward(normed)


def references_and_self(n_references: int, n_rows: int, device: torch.device | None = None) -> Tensor:
    """The mask by which each row sees itself and the first `n_references` rows.

    >>> references_and_self(1, 3).int().tolist()
    [[1, 0, 0], [1, 1, 0], [1, 0, 1]]
    """
    visible = torch.eye(n_rows, dtype=torch.bool, device=device)
    visible[:, :n_references] = True
    return visible
