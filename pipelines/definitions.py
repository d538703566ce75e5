"""What Dagster loads: the project named by `HELDOUT_PROJECT`, or the one in the current folder."""

import os
from pathlib import Path

from heldout.pipelines.graph import build_definitions
from heldout.resources.project import ProjectResource

definitions = build_definitions(ProjectResource(Path(os.environ.get("HELDOUT_PROJECT", ".")).resolve()))
