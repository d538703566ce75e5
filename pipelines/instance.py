"""The project's own Dagster instance."""

import os
from pathlib import Path

import dagster as dg
import yaml

from heldout.project import Project

INSTANCE_SETTINGS = {
    "telemetry": {"enabled": False},
    # Runs share tables and judges' rate limits, so a backfill takes its days in turn.
    "concurrency": {"runs": {"max_concurrent_runs": 1}},
}


def dagster_home(project: Project) -> Path:
    """The instance's folder. A `dagster.yaml` that is already there is the user's to edit."""
    home = project.local_state / "dagster"
    with project.store.lock("dagster"):
        home.mkdir(parents=True, exist_ok=True)
        if not (home / "dagster.yaml").exists():
            (home / "dagster.yaml").write_text(yaml.safe_dump(INSTANCE_SETTINGS))
    return home


def open_instance(project: Project) -> dg.DagsterInstance:
    home = dagster_home(project)
    # Two processes that both create the instance's tables would trip over each other.
    with project.store.lock("dagster"):
        instance = dg.DagsterInstance.from_config(str(home))
        instance.get_runs_count()
        instance.get_dynamic_partitions("methodology")
    return instance


def dagster_environment(project: Project) -> dict[str, str]:
    """For a Dagster process that works on this project."""
    return os.environ | {
        "DAGSTER_HOME": str(dagster_home(project)),
        "DAGSTER_DISABLE_TELEMETRY": "1",
        "HELDOUT_PROJECT": str(project.root),
    }
