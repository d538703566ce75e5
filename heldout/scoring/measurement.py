"""What a family of metrics hands back."""

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple


class Refusal(NamedTuple):
    status: Literal["awaiting_audit", "withheld"]
    reason: str
    """Ends with the command to run next."""


@dataclass
class Measurement:
    """One metric of a run, overall (`cell` is None) or in one cell, before the gates."""

    metric: str
    cell: str | None
    n: int
    value: float | None = None
    low: float | None = None
    high: float | None = None
    judge_value: float | None = None
    n_audited: int = 0
    n_errors: int = 0
    n_success: int | None = None
    n_failure: int | None = None
    n_aborted: int | None = None
    unit: str = "rate"
    """`rate` is a fraction from 0 to 1."""
    rests_on_labels: bool = True
    """False for a figure such as latency, which does not wait for the audit."""
    refusal: Refusal | None = None
    """Why this metric alone cannot be published."""
    calculation: dict[str, Any] = field(default_factory=dict)
