"""Takes the pictures in docs/images from a demo project. It needs `chromium` on PATH.

heldout demo heldout-demo && python scripts/screenshots.py heldout-demo
"""

import io
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path

from PIL import Image
from playwright.sync_api import FloatRect, Page, sync_playwright

IMAGES = Path(__file__).parents[1] / "docs" / "images"
WIDTH = 1240


def save(page: Page, name: str, down_to: str) -> None:
    """From the top of the page to the end of an element, in a palette that keeps the file small."""
    box = page.locator(down_to).first.bounding_box()
    assert box is not None
    page.wait_for_timeout(800)
    clip = FloatRect(x=0, y=0, width=WIDTH, height=box["y"] + box["height"] + 14)
    picture = Image.open(io.BytesIO(page.screenshot(full_page=True, clip=clip))).convert("RGB")
    small = picture.quantize(256, Image.Quantize.MAXCOVERAGE, kmeans=2, dither=Image.Dither.NONE)
    small.save(IMAGES / f"{name}.png", optimize=True)


def take(page: Page, address: str) -> None:
    page.goto(address)
    save(page, "overview", ".heat >> xpath=ancestor::section")

    page.locator(".heat tr", has_text="cube/dim").locator("td a").last.click()
    page.get_by_role("link", name="Judge overruled").click()
    page.locator(".name a").first.click()
    page.locator(".tree button.cite").last.click()
    page.mouse.move(0, 0)
    page.evaluate("scrollTo(0, 0)")
    save(page, "rollout", "#evidence")

    page.emulate_media(color_scheme="dark")
    page.goto(f"{address}review")
    page.get_by_label("Your name").fill("simulated-4")
    page.keyboard.press("Enter")
    page.wait_for_selector(".item, .finished")
    if page.locator(".finished").count():
        page.locator("[data-draw]").first.click()
    page.wait_for_selector(".item video")
    for key in ("[", "ArrowRight", "]", "1"):
        page.wait_for_timeout(200)
        page.keyboard.press(key)
    save(page, "review", ".item")


def main() -> None:
    with tempfile.TemporaryDirectory() as scratch, sync_playwright() as playwright:
        # A copy, since filling the review queue records a draw.
        project = shutil.copytree(sys.argv[1], Path(scratch) / "demo")
        command = [sys.executable, "-um", "heldout", "serve", "--port", "0"]
        with subprocess.Popen(command, cwd=project, stdout=subprocess.PIPE, text=True) as server:
            try:
                assert server.stdout is not None
                browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
                page = browser.new_page(
                    viewport={"width": WIDTH, "height": 900}, device_scale_factor=1.5, reduced_motion="reduce"
                )
                take(page, server.stdout.readline().split()[-1])
            finally:
                server.terminate()


if __name__ == "__main__":
    main()
