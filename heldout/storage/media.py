"""Videos, images and sound, stored once under the hash of their content."""

import json
import shutil
from dataclasses import asdict, dataclass
from pathlib import Path
from uuid import uuid4

from heldout.hashing import file_digest


@dataclass(frozen=True)
class Media:
    digest: str
    """SHA-256 of the file."""
    suffix: str
    camera: str | None = None
    """The name from a `media.<camera>` column. File names are not kept: they often tell the model."""

    @property
    def file_name(self) -> str:
        return self.digest + self.suffix


def describe_media(path: Path, camera: str | None = None) -> Media:
    suffix = path.suffix.lower()
    return Media(file_digest(path), suffix if suffix[1:].isalnum() else "", camera)


def encode_media(items: list[Media]) -> str | None:
    """The value of a table's `media` column."""
    return json.dumps([asdict(item) for item in items], separators=(",", ":")) if items else None


def decode_media(value: str | None) -> list[Media]:
    return [Media(**item) for item in json.loads(value or "[]")]


class MediaStore:
    def __init__(self, root: Path, link: bool = False) -> None:
        self._root = root
        self._link = link

    def path(self, media: Media) -> Path:
        """A local file with the media's content."""
        return self._root / media.digest[:2] / media.file_name

    def put(self, media: Media, source: Path, *, always_copy: bool = False) -> None:
        target = self.path(media)
        if target.exists():
            return
        target.parent.mkdir(parents=True, exist_ok=True)
        unfinished = target.with_name(f".{uuid4().hex}")
        if self._link and not always_copy:
            unfinished.symlink_to(source.resolve())
        else:
            shutil.copyfile(source, unfinished)
        unfinished.replace(target)
