"""Scores and rollouts."""

from collections.abc import Callable
from typing import Annotated, Any, Literal

from pydantic import Field

from heldout.api.paging import MAX_LIMIT, MAX_OFFSET, Paged, page_of, rollout_page
from heldout.api.reader import Reader
from heldout.query.listing import OUTCOME_FILTERS, RolloutFilter

Limit = Annotated[int, Field(ge=1, le=MAX_LIMIT)]
Offset = Annotated[int, Field(ge=0, le=MAX_OFFSET)]
_CHARS_IN_A_LIST = 300


def tools(reader: Reader) -> list[Callable[..., object]]:
    def list_scores(
        model: str | None = None,
        cohort: str | None = None,
        cell: str | None = None,
        metric: str | None = None,
        by_cell: bool = False,
        publication: str | None = None,
        offset: Offset = 0,
        limit: Limit = 50,
    ) -> Paged:
        """Published scores with 95% intervals; start here to learn the names of models, cohorts and metrics.

        Quote `value`, which people have audited, not `judge_value`. Where `value` is null, `reason` says why.
        """
        rows = reader.scores(model=model, cohort=cohort, cell=cell, metric=metric, publication=publication)
        return page_of(rows if by_cell or cell is not None else rows.filter(rows["cell"].is_null()), offset, limit)

    def list_rollouts(
        model: str | None = None,
        cohort: str | None = None,
        cell: str | None = None,
        outcome: Annotated[str | None, Field(description=f"One of: {', '.join(OUTCOME_FILTERS)}.")] = None,
        source: Literal["human", "model", "code"] | None = None,
        membership: Literal["held_out_eval", "train", "none"] | None = None,
        offset: Offset = 0,
        limit: Limit = 20,
    ) -> Paged:
        """Rollouts with the label that stands now. `failure` takes in aborts and every other failing label.

        Long text is cut here, and ends in an ellipsis; `get_rollout` has all of it.
        """
        where = RolloutFilter(cell, (outcome,) if outcome else (), source, membership)
        page = rollout_page(reader, model, cohort, where, offset, limit)
        for item in page.items:
            for name in ("input", "output", "expected", "error"):
                if len(item[name] or "") > _CHARS_IN_A_LIST:
                    item[name] = item[name][:_CHARS_IN_A_LIST] + "…"
        return page

    def get_rollout(rollout: str, model: str | None = None, cohort: str | None = None) -> dict[str, Any]:
        """One rollout, by its `rollout` or `rollout_id`: its text, its trace, and every label with its evidence."""
        return reader.rollout(rollout, model=model, cohort=cohort)

    def compare_versions(old: str, new: str, cohort: str | None = None, offset: Offset = 0, limit: Limit = 50) -> Paged:
        """The paired change between two model versions, overall and by cell. Call it real only if `verdict` does."""
        return page_of(reader.compare(old, new, cohort=cohort), offset, limit)

    def list_publications(offset: Offset = 0, limit: Limit = 20) -> Paged:
        """Publications, newest first, with what each discloses."""
        return page_of(reader.publications().reverse(), offset, limit)

    return [list_scores, list_rollouts, get_rollout, compare_versions, list_publications]
