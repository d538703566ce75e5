"""The report's pages."""

from fastapi import APIRouter, HTTPException, Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse

from heldout.web.server import Served

router = APIRouter()


@router.get("/")
def home() -> Response:
    return RedirectResponse("/report/index.html")


@router.get("/report/{name}")
def page(request: Request, server: Served, name: str) -> Response:
    site = server.latest_site()
    if site is None:
        return server.page(request, "message.html", "Nothing is published yet", message="Run: heldout run")
    if (found := site.pages.get(name)) is None:
        raise HTTPException(404, "This publication has no such page.")
    return HTMLResponse(site.render(found, server.frame(request, found.title, found.nav, site)))
