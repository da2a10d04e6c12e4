"""What preparing a table has to say."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Remarks:
    notes: list[str]
    warnings: list[str]
