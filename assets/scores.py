"""Metrics and their publication."""

from heldout.assets._table_asset import table_asset
from heldout.audit.tables import AUDITED_LABELS
from heldout.contamination.tables import CONTAMINATION
from heldout.flow.steps import Flow
from heldout.index.tables import DIMENSION_SCORES
from heldout.publishing.tables import PUBLISHED_SCORES
from heldout.scoring.tables import CELL_METRICS


@table_asset(CELL_METRICS, group="scores", after=[AUDITED_LABELS, CONTAMINATION], is_partitioned=True)
def cell_metrics(flow: Flow) -> dict[str, object]:
    return {"runs_computed": flow.measure()}


@table_asset(PUBLISHED_SCORES, group="scores", after=[CELL_METRICS, DIMENSION_SCORES], is_partitioned=True)
def published_scores(flow: Flow) -> dict[str, object]:
    published = flow.publish()
    return {"publication": published.publication, "is_new": published.is_new}
