"""The pages of one publication."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from heldout.discovery import modules_in
from heldout.hashing import digest_of
from heldout.methodology.rules import Rules
from heldout.project import Project
from heldout.query.publications import Publication, snapshot_of
from heldout.report.rendering import Frame, render
from heldout.storage.snapshot import Snapshot


@dataclass(frozen=True)
class Page:
    name: str
    """A file name. Pages lie side by side, so it is also the link from any other page."""
    title: str
    template: str
    context: Callable[[], Mapping[str, Any]] = dict
    """Called only when the page is shown. The template also gets `site`."""
    nav: str | None = None
    """Its label in the navigation bar, if it has one."""


def page_name(kind: str, *identity: object) -> str:
    """A file name that is safe whatever a user called the thing."""
    return f"{kind}-{digest_of(identity)[:12]}.html"


class Site:
    """Whatever it holds is fixed by the publication, so a server may keep it for ever."""

    is_static = False
    is_public = False
    """A public page holds no prompt, output, media, task id or other free text of a rollout."""

    def __init__(self, project: Project, publication: Publication) -> None:
        self.project = project
        self.publication = publication

    @cached_property
    def snapshot(self) -> Snapshot:
        """Holds the publication's own rows, for `published_rows`."""
        return self.project.store.snapshot()

    @cached_property
    def pinned(self) -> Snapshot:
        """The facts as the publication saw them."""
        return snapshot_of(self.project, self.publication)

    @cached_property
    def rules(self) -> Rules:
        return Rules.model_validate_json(self.publication.rules)

    @cached_property
    def pages(self) -> dict[str, Page]:
        found = [page for module in modules_in("heldout.report.pages") for page in module.pages(self)]
        return {page.name: page for page in sorted(found, key=lambda page: page.name != "index.html")}

    @cached_property
    def nav(self) -> list[tuple[str, str]]:
        return [(page.nav, page.name) for page in self.pages.values() if page.nav]

    def render(self, page: Page, frame: Frame) -> str:
        return render(page.template, frame, site=self, **page.context())
