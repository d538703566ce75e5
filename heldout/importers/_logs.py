"""What importers share: peeking at a file, loading its JSON into a declared shape, and making the table."""

import json
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from heldout.errors import InputError
from heldout.reading.files import MAX_VALUE_BYTES
from heldout.reading.table import UserTable, table_of
from heldout.traces.chat import steps_of_messages, text_of
from heldout.traces.model import Step

MAX_DOCUMENT_BYTES = 1 << 30
_MAX_COLUMNS = 2_000
_HEAD_BYTES = 1 << 18

Shape = TypeVar("Shape")
Row = dict[str, Any]


def head_of(path: Path, *suffixes: str) -> bytes:
    """The start of a file with one of these suffixes; nothing for any other path."""
    if path.suffix.lower() not in suffixes:
        return b""
    try:
        with path.open("rb") as file:
            return file.read(_HEAD_BYTES).removeprefix(b"\xef\xbb\xbf").lstrip()
    except OSError:
        return b""


def has_keys(head: bytes, *keys: str) -> bool:
    """A key inside a JSON string has its quotes escaped, so it does not count."""
    return all(f'"{key}":'.encode() in head for key in keys)


def load(path: Path, shape: type[Shape], kind: str) -> Shape:
    if path.stat().st_size > MAX_DOCUMENT_BYTES:
        raise too_large(path)
    return decode(path.read_bytes(), shape, str(path), kind)


def load_lines(path: Path, shape: type[Shape], kind: str) -> Iterator[Shape]:
    with path.open("rb") as file:
        for number, line in enumerate(iter(lambda: file.readline(MAX_DOCUMENT_BYTES + 1), b""), 1):
            if len(line) > MAX_DOCUMENT_BYTES:
                raise too_large(f"{path}, line {number}")
            if line.strip():
                yield decode(line, shape, f"{path}, line {number}", kind)


def decode(raw: bytes, shape: type[Shape], place: str, kind: str) -> Shape:
    try:
        try:
            return msgspec.json.decode(raw, type=shape)
        except msgspec.ValidationError:
            raise
        except msgspec.DecodeError:
            # Python's `json`, which most of these tools use, writes a missing number as a bare NaN.
            repaired = msgspec.json.encode(json.loads(raw, parse_constant=lambda _: None))
            return msgspec.json.decode(repaired, type=shape)
    except (msgspec.DecodeError, ValueError, RecursionError) as error:
        raise malformed(
            place, kind, "it is nested too deeply" if isinstance(error, RecursionError) else error
        ) from None


def steps_in(messages: Sequence[Any], place: object, kind: str) -> list[Step]:
    try:
        return steps_of_messages(messages)
    except ValueError as error:
        raise malformed(place, kind, error) from None


def malformed(place: object, kind: str, cause: object) -> InputError:
    return InputError(f"{place} looks like {kind}, but cannot be read: {cause}. If it was cut short, copy it again.")


def too_large(place: object) -> InputError:
    return InputError(f"{place} is over the limit of {MAX_DOCUMENT_BYTES >> 30} GiB for one JSON document. Split it.")


def rollout_table(path: Path, rows: Sequence[Mapping[str, Any]], row_word: str) -> UserTable:
    """Values become text, and a column that is blank throughout is left out."""
    texts = [{name: text for name, value in row.items() if (text := text_of(value)) and text.strip()} for row in rows]
    if not texts:
        raise InputError(f"{path} holds no {row_word}s, so there is nothing to add.")
    if len({name for row in texts for name in row}) > _MAX_COLUMNS:
        raise InputError(f"{path} has over {_MAX_COLUMNS:,} different fields, which is the limit.")
    table = table_of(path, texts, row_word)
    for name in table.columns:
        too_long = table.text(name).str.len_bytes() > MAX_VALUE_BYTES
        table.refuse(too_long, name, f"a value may hold up to {MAX_VALUE_BYTES >> 20} MiB.")
    return table


def prefixed(prefix: str, values: Mapping[str, Any]) -> Row:
    """A tool's own fields, under names that cannot be taken for the contract's columns."""
    return {f"{prefix}.{name}": value for name, value in values.items()}


def outcome_of_score(score: float | None) -> str | None:
    """A score outside 0 to 1 is no verdict."""
    if score is None or not 0 <= score <= 1:
        return None
    return "success" if score == 1 else "failure" if score == 0 else "partial_success"
