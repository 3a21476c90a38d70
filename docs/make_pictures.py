"""Remakes the manual's pictures: `python docs/make_pictures.py`.

It needs the `test` extra, and `chromium` on the PATH.
"""

import io
import shutil
import sys
import tempfile
from pathlib import Path

from matplotlib.figure import Figure
from PIL import Image
from playwright.sync_api import sync_playwright
from sklearn.datasets import load_diabetes

import featsift
from featsift.cli import main as featsift_command

DOCS = Path(__file__).parent
WIDTH = 1100
NO_METADATA = dict.fromkeys(["Creator", "Date", "Format", "Type"])


def report_picture(chromium: str) -> Image.Image:
    """The demo's report, down to its last feature."""
    with tempfile.TemporaryDirectory() as folder:
        if status := featsift_command(["demo", "--out", folder]):
            sys.exit(status)
        with sync_playwright() as playwright:
            browser = playwright.chromium.launch(executable_path=chromium)
            tab = browser.new_page(viewport={"width": WIDTH, "height": 800})
            tab.goto(Path(folder, "report.html").as_uri())
            last = tab.locator(".features tbody tr").last.bounding_box()
            clip = {"x": 0, "y": 0, "width": WIDTH, "height": last["y"] + last["height"]}
            return Image.open(io.BytesIO(tab.screenshot(clip=clip, full_page=True)))


def draw_discoveries() -> Figure:
    inputs = {"data": load_diabetes(as_frame=True, scaled=False).frame, "target": "target"}
    driver = featsift.build_driver(false_discovery_rate=0.1)
    return featsift.plot.discoveries(driver.execute(["discoveries"], inputs=inputs))


def main() -> None:
    chromium = shutil.which("chromium") or sys.exit("chromium is not on the PATH.")
    featsift.lineage().save(DOCS / "lineage.svg")
    draw_discoveries().savefig(DOCS / "discoveries.svg", metadata=NO_METADATA)
    picture = report_picture(chromium).convert("RGB")
    picture.quantize(256, Image.Quantize.MAXCOVERAGE).save(DOCS / "report.png", optimize=True)


if __name__ == "__main__":
    main()
