"""The index, ratings and the registry."""

from typing import Any

from fastapi import APIRouter

from heldout.api.paging import Paged
from heldout.api.rest._paging import Paging, paged
from heldout.query import index, ratings, registry
from heldout.query.publications import find_publication
from heldout.web.server import Served

router = APIRouter(tags=["leaderboards"])


@router.get("/index")
def list_index(
    server: Served,
    paging: Paging,
    category: str | None = None,
    publication: str | None = None,
    methodology: str | None = None,
) -> Paged:
    """The rows of `heldout index list --json`."""
    found = find_publication(server.project, publication, methodology)
    return paged(index.leaderboard(server.project, found, category=category), paging)


@router.get("/index/family")
def get_family(
    server: Served,
    family: str,
    category: str | None = None,
    publication: str | None = None,
    methodology: str | None = None,
) -> list[dict[str, Any]]:
    """As `heldout index show --json`: the calculation, evidence log, open items and appeals, in each category."""
    found = find_publication(server.project, publication, methodology)
    return index.family_reports(server.project.store.snapshot(), found, family=family, category=category)


@router.get("/ratings")
def list_ratings(server: Served, paging: Paging, board: str | None = None, publication: str | None = None) -> Paged:
    """The rows of `heldout ratings --json`: from all the votes stored, unless a publication is named."""
    found = find_publication(server.project, publication) if publication else None
    return paged(ratings.ratings(server.project, found, board=board), paging)


@router.get("/registry/specs")
def list_specs(server: Served, model: str | None = None) -> list[dict[str, Any]]:
    """As `heldout registry specs --json`."""
    return registry.model_specs(server.project.store.snapshot(), model)


@router.get("/registry/results")
def list_results(server: Served, model: str | None = None, benchmark: str | None = None) -> list[dict[str, Any]]:
    """As `heldout registry results --json`."""
    return [found.described() for found in registry.reported_results(server.project, model=model, benchmark=benchmark)]


@router.get("/registry/compare")
def compare_results(server: Served, old: str, new: str, benchmark: str | None = None) -> list[dict[str, Any]]:
    """As `heldout registry compare --json`. A `refused` comparison gives its reason."""
    return [found.described() for found in registry.compare_reported(server.project, old, new, benchmark=benchmark)]
