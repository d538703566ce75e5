"""One page of a long list, as the REST API and the MCP server return it."""

from collections.abc import Sequence
from typing import Any

import polars as pl
from pydantic import BaseModel, Field

from heldout.api.reader import Reader
from heldout.query.listing import RolloutFilter
from heldout.query.records import decoded
from heldout.query.rollouts import page_of_rollouts

MAX_LIMIT = 1_000
MAX_OFFSET = 1 << 31


class Paged(BaseModel):
    total: int = Field(description="How many items match, over all pages.")
    offset: int
    next_offset: int | None = Field(description="The `offset` of the next page; null on the last.")
    items: list[dict[str, Any]]


def page_from(items: Sequence[dict[str, Any]], total: int, offset: int) -> Paged:
    end = offset + len(items)
    return Paged(total=total, offset=offset, next_offset=end if end < total else None, items=list(items))


def page_of(rows: pl.DataFrame, offset: int, limit: int) -> Paged:
    return page_from(rows.slice(offset, limit).to_dicts(), rows.height, offset)


def rollout_page(
    reader: Reader, model: str | None, cohort: str | None, where: RolloutFilter, offset: int, limit: int
) -> Paged:
    total, rows = page_of_rollouts(
        reader.project, reader.listings, where, model=model, cohort=cohort, offset=offset, limit=limit
    )
    return page_from([decoded(row) for row in rows.iter_rows(named=True)], total, offset)
