"""Calls an agent's Python function in a process of its own: `python -m … FOLDER MODULE FUNCTION`."""

import asyncio
import importlib
import inspect
import json
import os
import sys
import traceback
from pathlib import Path

from heldout.collect import HarnessError

HARNESS_FAULT = 75
CANNOT_START = 127


def main(folder: str, module: str, name: str) -> int:
    sys.path.insert(0, folder)
    try:
        function = getattr(importlib.import_module(module), name, None)
    except Exception:
        traceback.print_exc()
        return CANNOT_START
    if not callable(function):
        print(f"{module} has no function {name}.", file=sys.stderr)
        return CANNOT_START
    try:
        result = function(json.load(sys.stdin))
        result = asyncio.run(result) if inspect.iscoroutine(result) else result
    except HarnessError:
        traceback.print_exc()
        return HARNESS_FAULT
    record = result if isinstance(result, dict) else {"output": result}
    Path(os.environ["HELDOUT_RESULT"]).write_text(json.dumps({"output": None} | record, default=_plain))
    return 0


def _plain(value: object) -> object:
    """The model makers' SDKs return messages as pydantic models."""
    return value.model_dump(mode="json") if hasattr(value, "model_dump") else str(value)


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
