"""A user's project: its settings, its store and its methodology files."""

import json
import secrets
from dataclasses import dataclass
from datetime import date
from importlib import resources
from pathlib import Path

from heldout import clock
from heldout.errors import InputError
from heldout.settings import Settings
from heldout.storage.delta import DeltaTables
from heldout.storage.media import MediaStore
from heldout.storage.store import Store
from heldout.yaml_files import load_yaml

FORMAT_VERSION = 1
SETTINGS_FILE = "heldout.yaml"


@dataclass(frozen=True)
class Project:
    root: Path
    settings: Settings
    store: Store
    media: MediaStore
    seed: int
    """Keys every random order in the project, such as the audit's."""
    created_on: date

    @property
    def methodology_folder(self) -> Path:
        return self.root / "methodologies"

    @property
    def inbox(self) -> Path:
        return self.root / "inbox"

    @property
    def local_state(self) -> Path:
        """This machine's own files: the Dagster instance, locks and caches."""
        return self.root / ".heldout"


def open_project(folder: Path | str = ".", *, seed: int | None = None) -> Project:
    """Opens a project. Its store is created, with `seed`, if this is the first use."""
    root = Path(folder).resolve()
    if not (root / SETTINGS_FILE).is_file():
        raise InputError(
            f"{root} is not a Heldout project: it has no {SETTINGS_FILE}. "
            "Run `heldout init` to make one, or name one with --project DIR."
        )
    settings = load_yaml(root / SETTINGS_FILE, Settings)
    location = root / settings.store
    if "%" in str(location):
        raise InputError(f"Delta cannot keep tables under a path with '%' in it. Rename or move {location}.")
    store = Store(DeltaTables(str(location / "tables")), root / ".heldout" / "locks")
    marker = location / "format.json"
    if not marker.exists():
        with store.lock("format"):
            _write_format(marker, seed)
    facts = json.loads(marker.read_text())
    if facts["format"] > FORMAT_VERSION:
        raise InputError(
            f"The store at {location} has format {facts['format']}, and this Heldout reads up to "
            f"format {FORMAT_VERSION}. Upgrade Heldout."
        )
    media = MediaStore(location / "media", link=settings.media == "link")
    return Project(root, settings, store, media, facts["seed"], date.fromisoformat(facts["created_on"]))


def init_project(folder: Path | str, seed: int | None = None) -> Project:
    """Makes whatever a project lacks, and overwrites nothing."""
    root = Path(folder)
    (root / "inbox").mkdir(parents=True, exist_ok=True)
    (root / "methodologies").mkdir(exist_ok=True)
    templates = resources.files("heldout") / "templates"
    if not (root / SETTINGS_FILE).exists():
        (root / SETTINGS_FILE).write_bytes((templates / SETTINGS_FILE).read_bytes())
    if not any((root / "methodologies").glob("*.y*ml")):
        (root / "methodologies" / "v1.yaml").write_bytes((templates / "methodology.yaml").read_bytes())
    return open_project(root, seed=seed)


def _write_format(marker: Path, seed: int | None) -> None:
    if marker.exists():
        return
    facts = {
        "format": FORMAT_VERSION,
        "seed": secrets.randbits(52) if seed is None else seed,
        "created_on": clock.today().isoformat(),
    }
    marker.parent.mkdir(parents=True, exist_ok=True)
    unfinished = marker.with_suffix(".partial")
    unfinished.write_text(json.dumps(facts) + "\n")
    unfinished.replace(marker)
