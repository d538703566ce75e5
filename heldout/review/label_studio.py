"""Audit sheets as Label Studio tasks, and its annotations as sheets. No prediction is sent, to keep it blind."""

import json
import re
import shutil
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import quote
from xml.etree import ElementTree

import msgspec

from heldout.audit.sheet_export import SheetOptions, export_sheet
from heldout.audit.sheet_import import Imported, ImportOptions, import_sheet
from heldout.errors import InputError
from heldout.methodology.files import load_methodology
from heldout.methodology.judges import TAXONOMY_COLUMNS
from heldout.methodology.rules import Rules
from heldout.outcomes import FAILURE, SUCCESS, UNGRADABLE
from heldout.project import Project
from heldout.report.media import media_kind

MAX_FILE_BYTES = 256 << 20
_PLAYERS = {
    "video": '<video src="{}" controls width="100%"></video>',
    "audio": '<audio src="{}" controls></audio>',
    "image": '<img src="{}">',
    "file": '<a href="{}">file</a>',
}


@dataclass(frozen=True)
class ExportedTasks:
    tasks: Path
    config: Path
    media: Path | None
    items: int


class _Result(msgspec.Struct):
    from_name: str = ""
    value: dict[str, Any] = {}


class _Annotation(msgspec.Struct):
    result: list[_Result] = []
    completed_by: int | dict[str, Any] | None = None
    was_cancelled: bool = False


class _Data(msgspec.Struct):
    item: str


class _Task(msgspec.Struct):
    data: _Data
    annotations: list[_Annotation] = []


def export_tasks(project: Project, path: Path, options: SheetOptions) -> ExportedTasks:
    """Writes the tasks, their labelling config beside them, and their media in a folder."""
    config, media = path.with_suffix(".xml"), path.with_name(f"{path.stem}-media")
    if path.suffix.lower() != ".json":
        raise InputError(f"Label Studio imports tasks as JSON, so name the file {path.with_suffix('.json')}.")
    if not options.overwrite and (taken := next((found for found in (path, config) if found.exists()), None)):
        raise InputError(f"{taken} exists already. Choose another name, or add --overwrite.")
    with TemporaryDirectory() as scratch:
        rows = json.loads(export_sheet(project, Path(scratch) / path.name, options).path.read_bytes())
        path.parent.mkdir(parents=True, exist_ok=True)
        if has_media := (Path(scratch) / media.name).exists():
            shutil.copytree(Path(scratch) / media.name, media, dirs_exist_ok=True)
    columns = list(rows[0]) if rows else ["item", "task", "outcome"]
    shown, asked = columns[: columns.index("outcome")], columns[columns.index("outcome") :]
    tasks = [{"data": {name: _shown(name, row[name]) for name in shown}} for row in rows]
    config.write_text(_config(load_methodology(project).rules, shown, asked), encoding="utf-8")
    path.write_text(json.dumps(tasks, indent=1))
    return ExportedTasks(path, config, media if has_media else None, len(tasks))


def import_annotations(project: Project, path: Path, reviewers: Mapping[str, str]) -> Imported:
    """`reviewers` gives Label Studio's user ids or addresses the names that those people have here."""
    if path.stat().st_size > MAX_FILE_BYTES:
        raise InputError(f"{path} is over {MAX_FILE_BYTES >> 20} MiB. Export the annotated tasks in parts.")
    try:
        tasks = msgspec.json.decode(path.read_text(encoding="utf-8-sig"), type=list[_Task])
    except (msgspec.DecodeError, UnicodeError, RecursionError) as error:
        raise InputError(f"{path} is not an export of Heldout's tasks ({error}). Export JSON, not JSON-MIN.") from error
    numbered = [(number, row) for number, task in enumerate(tasks, 1) for row in _rows(task, reviewers)]
    with TemporaryDirectory() as scratch:
        sheet = Path(scratch) / f"{path.stem}.json"
        sheet.write_text(json.dumps([row for _, row in numbered]))
        try:
            return import_sheet(project, sheet, ImportOptions())
        except InputError as error:
            place = re.compile(re.escape(str(sheet)) + r", records? (\d+)(?: and \d+)?")
            message = place.sub(lambda found: f"{path}, task {numbered[int(found[1]) - 1][0]}", str(error))
            raise InputError(message.replace(str(sheet), str(path))) from error


def _shown(column: str, value: str | None) -> str:
    """Only `media` is markup, and it holds none of a rollout's text."""
    if column != "media" or value is None:
        return value or ""
    return "".join(
        _PLAYERS[media_kind(Path(name).suffix)].format(f"/data/local-files/?d={quote(name)}")
        for name in value.split("; ")
    )


def _config(rules: Rules, shown: list[str], asked: list[str]) -> str:
    view = ElementTree.Element("View")

    def add(tag: str, column: str, **attributes: str) -> ElementTree.Element:
        ElementTree.SubElement(view, "Header", value=column.replace("_", " ").capitalize(), size="5")
        return ElementTree.SubElement(view, tag, attributes, name=column)

    for column in shown[1:]:
        is_markup = column == "media"
        add(
            "HyperText" if is_markup else "Text",
            column,
            value=f"${column}",
            **({"inline": "true"} if is_markup else {}),
        )
    # Label Studio reads `$name` in a value as a field of the task.
    ElementTree.SubElement(view, "Header", value=f"Success means: {rules.success.definition}".replace("$", "＄"))
    choices = _choices(rules)
    for column in asked:
        if choices.get(column):
            control = add(
                "Choices", column, toName="task", showInline="true", required=str(column == "outcome").lower()
            )
            for choice in dict.fromkeys(choices[column]):
                ElementTree.SubElement(control, "Choice", value=choice)
        elif column != "reviewer":
            add("TextArea", column, toName="task", maxSubmissions="1", editable="true")
    ElementTree.indent(view)
    return ElementTree.tostring(view, encoding="unicode") + "\n"


def _choices(rules: Rules) -> dict[str, list[str]]:
    """By the sheet's column."""
    outcomes = [SUCCESS, FAILURE, *(outcome for rubric in rules.rubrics for outcome in rubric.outcomes), UNGRADABLE]
    choices = {"outcome": outcomes} | {name: rules.taxonomy.choices(name) for name in TAXONOMY_COLUMNS}
    for rubric in rules.rubrics:
        choices |= {f"subtask.{subtask.label}": [SUCCESS, FAILURE] for subtask in rubric.subtasks}
        for criterion in rubric.criteria:
            choices.setdefault(f"criterion.{criterion.name}", []).extend(map(str, sorted(criterion.anchors)))
    return choices


def _rows(task: _Task, reviewers: Mapping[str, str]) -> Iterator[dict[str, object]]:
    """A row for each annotation. A task that was skipped is a blank row, which stays in the queue."""
    blank: dict[str, object] = {"item": task.data.item, "outcome": None}
    annotations = [annotation for annotation in task.annotations if not annotation.was_cancelled]
    for annotation in annotations:
        answers = {result.from_name: _answer(result) for result in annotation.result}
        yield blank | answers | {"item": task.data.item, "reviewer": _reviewer(annotation.completed_by, reviewers)}
    if not annotations:
        yield blank


def _answer(result: _Result) -> object:
    given = result.value.get("choices") or result.value.get("text")
    return "\n".join(map(str, given)) if isinstance(given, list) else given


def _reviewer(user: int | dict[str, Any] | None, reviewers: Mapping[str, str]) -> str | None:
    number, address = (user.get("id"), user.get("email")) if isinstance(user, dict) else (user, None)
    named = reviewers.get(str(number)) or reviewers.get(str(address)) or address
    return str(named) if named else None if number is None else f"label-studio-{number}"
