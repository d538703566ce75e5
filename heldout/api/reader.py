"""The Python API."""

from collections.abc import Sequence
from typing import Any

import polars as pl

from heldout.compare.documents import as_json_rows
from heldout.project import Project
from heldout.publishing.tables import PUBLICATIONS
from heldout.query import comparisons, index, ratings, rollouts, scores
from heldout.query.listing import Listings
from heldout.query.publications import find_publication
from heldout.query.records import find_record

_CHANGE_SCHEMA = pl.Schema(
    {
        **dict.fromkeys(("cohort", "metric", "cell"), pl.String()),
        **dict.fromkeys(("old", "new", "change", "low", "high"), pl.Float64()),
        "verdict": pl.String(),
        "tasks": pl.Int64(),
        "detectable": pl.Float64(),
        "refusals": pl.List(pl.String),
    }
)


class Reader:
    """A project's results as Polars frames. Each call sees what is stored at that moment.

    A name that the project does not know raises `heldout.HeldoutError`, whose message lists those it does.
    """

    def __init__(self, project: Project) -> None:
        self.project = project
        self.listings = Listings(project)

    def scores(
        self,
        *,
        model: str | None = None,
        cohort: str | None = None,
        cell: str | None = None,
        metric: str | None = None,
        publication: str | None = None,
        methodology: str | None = None,
    ) -> pl.DataFrame:
        """The rows of `heldout scores --json`, from the latest publication unless one is named."""
        found = find_publication(self.project, publication, methodology)
        rows = scores.scores(self.project, found, model=model, cohort=cohort)
        wanted = {"cell": cell, "metric": metric}
        return rows.filter(pl.lit(True), **{name: value for name, value in wanted.items() if value is not None})

    def rollouts(
        self,
        *,
        model: str | None = None,
        cohort: str | None = None,
        cell: str | None = None,
        outcome: str | Sequence[str] = (),
        source: str | None = None,
        membership: str | None = None,
        limit: int | None = None,
    ) -> pl.DataFrame:
        """Rollouts with the label that stands now. `failure` takes in every label that counts as one."""
        return rollouts.rollouts(
            self.project,
            model=model,
            cohort=cohort,
            cell=cell,
            outcomes=[outcome] if isinstance(outcome, str) else outcome,
            source=source,
            membership=membership,
            limit=limit,
            listings=self.listings,
        )

    def rollout(self, name: str, *, model: str | None = None, cohort: str | None = None) -> dict[str, Any]:
        """One rollout, by its id or your `rollout_id`, with its `trace` and the history of its `labels`."""
        return find_record(self.project, self.listings, name, model=model, cohort=cohort)

    def compare(self, old: str, new: str, *, cohort: str | None = None) -> pl.DataFrame:
        """The paired change in the latest publication, overall and by cell. With no numbers, `refusals` says why."""
        found = comparisons.compare(self.project, find_publication(self.project), old, new, cohort)
        return pl.from_dicts(as_json_rows(found), _CHANGE_SCHEMA)

    def ratings(self, *, board: str | None = None, publication: str | None = None) -> pl.DataFrame:
        """Ratings from every vote stored now, as `heldout ratings` gives them, or those of a publication."""
        found = None if publication is None else find_publication(self.project, publication)
        return ratings.ratings(self.project, found, board=board)

    def index(
        self, *, category: str | None = None, publication: str | None = None, methodology: str | None = None
    ) -> pl.DataFrame:
        """The leaderboard: one row for each model family in each category, by rank."""
        found = find_publication(self.project, publication, methodology)
        return index.leaderboard(self.project, found, category=category)

    def dimensions(
        self,
        *,
        family: str | None = None,
        category: str | None = None,
        publication: str | None = None,
        methodology: str | None = None,
    ) -> pl.DataFrame:
        """The scores that the index is made of: one row for each dimension of each family."""
        found = find_publication(self.project, publication, methodology)
        return index.dimensions(self.project, found, family=family, category=category)

    def publications(self) -> pl.DataFrame:
        """Oldest first."""
        rows = self.project.store.snapshot().read(PUBLICATIONS).sort("day", "last_batch", "batch")
        disclosures = pl.col("disclosures").str.json_decode(pl.List(pl.String))
        return rows.select("publication", "day", "methodology", "code_version", "recorded_at", disclosures)
