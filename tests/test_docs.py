"""The manual's examples run, and its tables and links are true."""

import re
import textwrap
from pathlib import Path

import pytest

import featsift
from featsift.cli import parser

ROOT = Path(__file__).parents[1]
MANUAL = sorted((ROOT / "docs").glob("*.md"))
PAGES = [ROOT / "README.md", *MANUAL]
every_page = pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)


def examples(page):
    """The blocks fenced as `python`. One that is not meant to run is fenced as `py`."""
    blocks = re.findall(r"^ *```python\n(.*?)^ *```", page.read_text("utf-8"), re.M | re.S)
    return [textwrap.dedent(block) for block in blocks]


def table_rows(name):
    text = (ROOT / "docs" / name).read_text("utf-8").partition("\n## Shapes")[0]
    return {row[0]: row[1:] for row in re.findall(r"^\| `(\w+)` \| (.*?) \| (.*) \|$", text, re.M)}


@pytest.mark.slow
@pytest.mark.parametrize("page", [*filter(examples, PAGES)], ids=lambda page: page.name)
def test_the_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.syspath_prepend(tmp_path)
    names = {"__name__": "__main__"}
    for example in examples(page):
        exec(compile(example, page.name, "exec"), names)


def test_the_settings_table_is_the_codes():
    rows = table_rows("settings.md")
    assert rows.keys() == featsift.Settings.model_fields.keys()
    for name, field in featsift.Settings.model_fields.items():
        assert rows[name][0] == ("" if field.default in (None, ()) else f"`{field.default!r}`")
        assert rows[name][1].startswith(field.description)


def test_the_artifact_table_is_the_codes():
    rows, driver = table_rows("artifacts.md"), featsift.build_driver()
    assert rows.keys() == set(driver.artifacts())
    nodes = {node.name: node for node in driver.list_available_variables()}
    for name, (shape, meaning) in rows.items():
        node = nodes[name]
        assert (shape, meaning) == (node.tags.get("schema", shape), node.documentation)


@every_page
def test_the_commands_shown_are_understood(page):
    blocks = re.findall(r"^```(?:sh|console)\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)
    lines = "".join(blocks).replace("\\\n", " ")
    for command in re.findall(r"^(?:\$ )?featsift ([^#|>\n]*)", lines, re.M):
        assert parser().parse_args(command.split()).handle


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8"), re.M)
            assert anchor in [re.sub(r"[^\w-]", "", h.lower().replace(" ", "-")) for h in headings]


def test_the_front_page_leads_to_every_page():
    linked = re.findall(r"\]\(([\w-]+\.md)", (ROOT / "docs" / "index.md").read_text("utf-8"))
    assert {"index.md", *linked} == {page.name for page in MANUAL}


@pytest.mark.parametrize("page", MANUAL, ids=lambda page: page.name)
def test_a_page_reads_the_same_in_mkdocs_as_on_github(page):
    text = page.read_text("utf-8")
    assert not re.findall(r"^ *```\w+ .*", text, re.M), "a fence takes only a language"
    prose = re.sub(r"^ *```.*?^ *```", "", text, flags=re.M | re.S)
    item = r"(?:-|\d+\.) "
    assert not re.findall(rf"^(?!{item})\S.*\n{item}.*", prose, re.M), "a list needs a blank line"
    assert not re.findall(rf"^ {{1,3}}{item}.*", prose, re.M), "a nested list needs four spaces"
    assert "](../" not in prose, "the site has only the files of docs/"
