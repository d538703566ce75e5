"""Whether a run's model was trained on anything from its cohort."""

from dataclasses import dataclass
from typing import Literal

from heldout.methodology.rules import Rules
from heldout.rollouts.runs import Run
from heldout.storage.snapshot import Snapshot


@dataclass(frozen=True)
class Contamination:
    status: Literal["clean", "contaminated", "unchecked"]
    leaked_tasks: tuple[str, ...] = ()
    """Sorted, since this object is part of a run's basis."""
    finding: str | None = None
    """A sentence on what leaked, or on why the run is unchecked."""
    next_command: str | None = None
    check_version: str | None = None


def contamination_of(snapshot: Snapshot, run: Run, rules: Rules) -> Contamination:
    return Contamination("unchecked", finding="No training release is recorded for the model.")
