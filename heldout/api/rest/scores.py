"""Publications and their scores."""

from fastapi import APIRouter

from heldout.api.paging import Paged
from heldout.api.rest._paging import Paging, paged
from heldout.web.server import Served

router = APIRouter(tags=["scores"])


@router.get("/scores")
def list_scores(
    server: Served,
    paging: Paging,
    model: str | None = None,
    cohort: str | None = None,
    cell: str | None = None,
    metric: str | None = None,
    publication: str | None = None,
    methodology: str | None = None,
) -> Paged:
    """The rows of `heldout scores --json`. `value`, `low` and `high` are null unless `status` is `published`."""
    rows = server.reader.scores(
        model=model, cohort=cohort, cell=cell, metric=metric, publication=publication, methodology=methodology
    )
    return paged(rows, paging)


@router.get("/compare")
def compare_versions(server: Served, paging: Paging, old: str, new: str, cohort: str | None = None) -> Paged:
    """The paired change from `old` to `new`, overall and by cell. With no numbers, `refusals` says why."""
    return paged(server.reader.compare(old, new, cohort=cohort), paging)


@router.get("/publications")
def list_publications(server: Served, paging: Paging) -> Paged:
    """Oldest first."""
    return paged(server.reader.publications(), paging)
