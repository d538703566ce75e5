"""The index, ratings and the registry."""

from collections.abc import Callable
from typing import Any

from heldout.api.paging import Paged, page_of
from heldout.api.reader import Reader
from heldout.api.tools.results import Limit, Offset
from heldout.query import index, ratings, registry
from heldout.query.publications import find_publication


def tools(reader: Reader) -> list[Callable[..., object]]:
    project = reader.project

    def list_index(
        category: str | None = None, publication: str | None = None, offset: Offset = 0, limit: Limit = 50
    ) -> Paged:
        """The leaderboard: each model family's composite index, from 0 to 100. A null is missing, never zero."""
        found = find_publication(project, publication)
        return page_of(index.leaderboard(project, found, category=category), offset, limit)

    def explain_family(family: str, category: str | None = None, publication: str | None = None) -> dict[str, Any]:
        """How a family's index was calculated, row by row, with its dated evidence, open items and appeals."""
        found = find_publication(project, publication)
        return {"items": index.family_reports(project.store.snapshot(), found, family=family, category=category)}

    def list_ratings(
        board: str | None = None, publication: str | None = None, offset: Offset = 0, limit: Limit = 50
    ) -> Paged:
        """Bradley-Terry ratings from pairwise votes, with 95% intervals. They compare only within one board."""
        found = find_publication(project, publication) if publication else None
        return page_of(ratings.ratings(project, found, board=board), offset, limit)

    def compare_reported_results(old: str, new: str, benchmark: str | None = None) -> dict[str, Any]:
        """Two models' benchmark results as others reported them. Do not compare those whose verdict is `refused`."""
        return {
            "items": [item.described() for item in registry.compare_reported(project, old, new, benchmark=benchmark)]
        }

    return [list_index, explain_family, list_ratings, compare_reported_results]
