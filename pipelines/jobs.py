"""The one job, which the CLI, the schedule and the sensors all run."""

import dagster as dg

# The steps share a snapshot in memory, and a process for each would cost seconds.
publish_job = dg.define_asset_job(
    "publish",
    description="Takes new rollouts and labels through the whole flow, for one day and one methodology.",
    executor_def=dg.in_process_executor,
)
