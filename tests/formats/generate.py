"""Builds a store of an earlier format from its recorded commits, with no Heldout code.

    python tests/formats/generate.py PROJECT > tests/formats/format-N.json

records a project's store. A recording is never edited: each format version has its own.
"""

import base64
import json
import sys
from datetime import date, datetime
from pathlib import Path

import polars as pl
from deltalake import CommitProperties, DeltaTable, Schema, Transaction, write_deltalake

DECODERS = {"timestamp": datetime.fromisoformat, "date": date.fromisoformat, "binary": base64.b64decode}


def generate(recording: Path, project: Path):
    recorded = json.loads(recording.read_text())
    for name, content in recorded["files"].items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_bytes(base64.b64decode(content) if "/media/" in name else content.encode())
    for name, table in recorded["tables"].items():
        fields = [{"name": n, "type": kind, "nullable": True, "metadata": {}} for n, kind in table["columns"].items()]
        schema = Schema.from_json(json.dumps({"type": "struct", "fields": fields}))
        uri = project / ".heldout/tables" / name
        DeltaTable.create(uri, schema, partition_by=table["partitions"], configuration=table["configuration"])
        for commit in table["commits"]:
            rows = [{n: DECODERS.get(table["columns"][n], lambda v: v)(v) for n, v in row.items()} for row in commit]
            marks = [Transaction("heldout.batch", rows[0]["batch"])] if "batch" in rows[0] else None
            frame = pl.DataFrame(rows, schema=pl.Schema(schema))
            write_deltalake(uri, frame, mode="append", commit_properties=CommitProperties(app_transactions=marks))


def record(project: Path):
    texts = [
        project / "heldout.yaml",
        *project.glob("methodologies/*"),
        *project.glob("*.csv"),
        project / ".heldout/format.json",
    ]
    files = {str(path.relative_to(project)): path.read_text() for path in texts}
    media = project.glob(".heldout/media/*/*")
    files |= {str(path.relative_to(project)): base64.b64encode(path.read_bytes()).decode() for path in media}
    tables = {}
    for uri in sorted((project / ".heldout/tables").iterdir()):
        latest, seen, commits = DeltaTable(uri), set(), []
        for version in range(1, latest.version() + 1):
            rows = pl.read_delta(str(uri), version=version)
            mark = "batch" if "batch" in rows.columns else "basis"
            new = rows.filter(~pl.col(mark).is_in(list(seen))).to_dicts()
            commits.append([{name: value for name, value in row.items() if value is not None} for row in new])
            seen |= set(rows[mark])
        tables[uri.name] = {
            "columns": {field["name"]: field["type"] for field in json.loads(latest.schema().to_json())["fields"]},
            "partitions": latest.metadata().partition_columns,
            "configuration": latest.metadata().configuration,
            "commits": commits,
        }
    return {"files": files, "tables": tables}


def encode(value):
    return base64.b64encode(value).decode() if isinstance(value, bytes) else value.isoformat()


if __name__ == "__main__":
    print(json.dumps(record(Path(sys.argv[1])), default=encode).replace('[{"', '[\n{"').replace('}, {"', '},\n{"'))
