"""Rollouts, and appeals against their labels."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from heldout.api.paging import Paged, rollout_page
from heldout.api.rest._paging import Paging
from heldout.query.listing import OUTCOME_FILTERS, RolloutFilter
from heldout.review.appeals import MAX_NOTE_CHARS, appeal
from heldout.web.server import Reviewer, Served

router = APIRouter(tags=["rollouts"])


class Appeal(BaseModel, extra="forbid"):
    outcome: str = Field(max_length=100)
    reason: str = Field(max_length=MAX_NOTE_CHARS)


@router.get("/rollouts")
def list_rollouts(
    server: Served,
    paging: Paging,
    model: str | None = None,
    cohort: str | None = None,
    cell: str | None = None,
    outcome: Annotated[list[str] | None, Query(description=f"Any of: {', '.join(OUTCOME_FILTERS)}.")] = None,
    source: Literal["human", "model", "code"] | None = None,
    membership: Literal["held_out_eval", "train", "none"] | None = None,
) -> Paged:
    """Rollouts with the label that stands now, by run and in the order they were added."""
    where = RolloutFilter(cell, tuple(outcome or ()), source, membership)
    return rollout_page(server.reader, model, cohort, where, paging.offset, paging.limit)


@router.get("/rollouts/{rollout}")
def get_rollout(server: Served, rollout: str, model: str | None = None, cohort: str | None = None) -> dict[str, Any]:
    """One rollout, by its id or your `rollout_id`, with its `trace` and the history of its `labels`."""
    return server.reader.rollout(rollout, model=model, cohort=cohort)


@router.post("/rollouts/{rollout}/appeals", status_code=201)
def appeal_label(server: Served, reviewer: Reviewer, rollout: str, body: Appeal) -> dict[str, Any]:
    """Overturns the rollout's label from the next publication on. The original stays in its history."""
    appeal(server.project, rollout, reviewer, body.outcome, body.reason)
    return server.reader.rollout(rollout)
