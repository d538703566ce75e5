"""Every declared table. A stage declares its own in `heldout/<stage>/tables.py`."""

import importlib
from functools import cache
from pathlib import Path

from heldout.storage.schema import Table


@cache
def all_tables() -> dict[str, Table]:
    found: dict[str, Table] = {}
    for path in sorted(Path(__file__).parents[1].glob("*/tables.py")):
        module = importlib.import_module(f"heldout.{path.parent.name}.tables")
        found |= {table.name: table for table in vars(module).values() if isinstance(table, Table)}
    return found
