"""The block from which BoostResNet grows (Huang, Ash, Langford and Schapire, 2018)."""

from torch import Tensor, nn

from automl.nn.dropout import DropoutReLU


class ResidualBlock(nn.Module):
    """`h + f(h)` on (rows, width). It starts as the identity, so adding one changes no prediction."""

    def __init__(self, width: int, *, dropout: float = 0.0) -> None:
        super().__init__()
        last = nn.Linear(2 * width, width)
        nn.init.zeros_(last.weight)
        nn.init.zeros_(last.bias)
        self.change = nn.Sequential(
            nn.BatchNorm1d(width),
            nn.Linear(width, 2 * width),
            DropoutReLU(dropout),
            last,
        )

    def forward(self, h: Tensor) -> Tensor:
        return h + self.change(h)
