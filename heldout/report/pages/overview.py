"""The first page."""

from collections.abc import Iterator

from heldout.report.site import Page, Site


def pages(site: Site) -> Iterator[Page]:
    yield Page("index.html", "Capability report", "base.html", nav="Overview")
