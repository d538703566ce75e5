"""What is waiting for a person."""

from typing import Literal

import polars as pl

from heldout.audit.draw import audit_size, wanted
from heldout.audit.labels import REVIEWER, label_history
from heldout.audit.order import item_names
from heldout.audit.strata import NEEDS_AUDIT, AuditedRun

QueueName = Literal["first", "second", "disputed"]


def waiting(
    audited: AuditedRun, queue: QueueName = "first", *, reviewer: str | None = None, cell: str | None = None
) -> pl.DataFrame:
    """A queue's rollouts, each with its `item` and a `turn` from 0 to 1.

    `first` holds drawn rollouts with no label, `second` those drawn for a second reviewer, and `disputed`
    those whose reviewers disagree. `reviewer` leaves out what that person has graded already.
    Serving by `turn` keeps each stratum in order and moves them all along together, so that a
    half-finished audit is a usable sample and gaps are filled first.
    """
    rollouts = audited.rollouts.filter(NEEDS_AUDIT)
    if queue == "first":
        rows = _first_queue(audited, rollouts)
    elif queue == "second":
        drawn = rollouts.join(audited.draws.filter(draw="second"), on="rollout", how="semi", maintain_order="left")
        rows = drawn.filter(reviewers=1)
    else:
        rows = rollouts.filter("is_disputed")
    if cell is not None:
        rows = rows.filter(cell=cell)
    if reviewer is not None:
        history = label_history(audited.snapshot, audited.run.run_key, audited.rules)
        graded = history.filter(REVIEWER.eq(reviewer.strip().lower()))
        rows = rows.join(graded, on="rollout", how="anti", maintain_order="left")
    turn = ((pl.int_range(pl.len()) + 0.5) / pl.len()).over("stratum")
    return rows.with_columns(item_names(rows["rollout"], audited.seed), turn=turn)


def _first_queue(audited: AuditedRun, rollouts: pl.DataFrame) -> pl.DataFrame:
    in_draw = wanted(rollouts, audit_size(audited), audited.rules.audit).filter("is_drawn")["rollout"]
    for_cells = audited.draws.filter(draw="cell")["rollout"]
    return rollouts.filter(pl.col("rollout").is_in(pl.concat([in_draw, for_cells]).implode()), ~pl.col("is_labelled"))
