"""`?limit` and `?offset`."""

from dataclasses import dataclass
from typing import Annotated

import polars as pl
from fastapi import Depends, Query

from heldout.api.paging import MAX_LIMIT, MAX_OFFSET, Paged, page_of


@dataclass
class _Window:
    limit: Annotated[int, Query(ge=1, le=MAX_LIMIT)] = 100
    offset: Annotated[int, Query(ge=0, le=MAX_OFFSET)] = 0


Paging = Annotated[_Window, Depends()]


def paged(rows: pl.DataFrame, paging: _Window) -> Paged:
    return page_of(rows, paging.offset, paging.limit)
