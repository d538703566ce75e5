"""The grounds for trusting a run's score, and every rollout that it leaves out."""

from typing import Any

import polars as pl

from heldout.outcomes import UNGRADABLE
from heldout.report.scored_runs import ScoredRun
from heldout.report.site import Site
from heldout.rollouts.runs import stored_rollouts
from heldout.rollouts.tables import RAW_ROLLOUTS


def trust_in(site: Site, scored: ScoredRun) -> dict[str, Any]:
    return {"scored": scored, "counts": None if site.is_brief else _counts(site, scored)}


def _counts(site: Site, scored: ScoredRun) -> dict[str, Any]:
    rows, run_key = site.listing(scored), scored.run.run_key
    audited = rows.filter("in_sample", source="human").drop_nulls(["success", "judge_success"])
    pairs = audited.group_by(pl.col("judge_success", "success") == 1).len()
    stored = stored_rollouts(site.pinned, [run_key]).select(pl.len()).collect().item()
    ever_added = site.pinned.ledger.filter(table=RAW_ROLLOUTS.name, scope=run_key)
    ever_added = ever_added.filter(pl.col("recorded_at").dt.date() <= site.publication.day)
    is_left_out = site.rules.scoring.errors == "exclude"
    return {
        "pairs": {(judge, person): count for judge, person, count in pairs.rows()},
        "errors": int(rows["stratum"].null_count()),
        "ungradable": int((rows["outcome"] == UNGRADABLE).sum()) if is_left_out else 0,
        "of_changed_tasks": stored - rows.height,
        "retracted": int(ever_added["rows"].sum()) - stored,
    }


def disclosures_of(site: Site) -> list[str]:
    """A retraction's reason is free text, so a public report only counts them."""
    notes = site.publication.disclosures
    if not site.is_public:
        return notes
    kept = [note for note in notes if " was retracted: " not in note]
    count = len(notes) - len(kept)
    return (
        [f"Retractions of batches or rollouts: {count:,}. The team's own report gives the reasons.", *kept]
        if count
        else kept
    )
