"""Training releases, and whether they hold anything of a cohort."""

from heldout.assets._table_asset import recorded_asset, table_asset
from heldout.cohorts.tables import COHORTS
from heldout.contamination.steps import fingerprint, recheck
from heldout.contamination.tables import CONTAMINATION, FINGERPRINTS, RELEASES
from heldout.flow.steps import Flow
from heldout.rollouts.tables import RAW_ROLLOUTS

releases = recorded_asset(RELEASES, group="contamination")


@table_asset(FINGERPRINTS, group="contamination", after=[COHORTS, RAW_ROLLOUTS], is_partitioned=True)
def fingerprints(flow: Flow) -> dict[str, object]:
    return {"newly_fingerprinted": fingerprint(flow)}


@table_asset(CONTAMINATION, group="contamination", after=[FINGERPRINTS, RELEASES], is_partitioned=True)
def contamination(flow: Flow) -> dict[str, object]:
    return {"new_checks": recheck(flow)}
