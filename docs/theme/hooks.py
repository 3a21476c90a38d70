"""MkDocs hooks that let the pages stay as GitHub renders them."""

import html
import logging
import re
from pathlib import Path

from latex2mathml.converter import convert
from mkdocs.structure.files import File, InclusionLevel

_LOG = logging.getLogger("mkdocs.hooks")
_FORMULA = re.compile(r'<(span|div) class="arithmatex">\\[(\[](.*?)\\[)\]]</\1>', re.S)
_FENCE_WITH_NOTE = re.compile(r"^( *```\w+) .*$", re.M)
_UPWARD_LINK = re.compile(r"\]\(((?:\.\./)+[\w./-]+\.(?:py|json))\)")
_LANGUAGES = {".py": "python", ".json": "json"}
_UNSEARCHED = "---\nsearch:\n  exclude: true\n---\n"


def on_files(files, config):
    """Add a page for each script or JSON file outside the docs that a page links to."""
    root = Path(config.docs_dir).resolve().parent
    linked = {
        (Path(page.abs_src_path).parent / link).resolve()
        for page in files.documentation_pages()
        for link in _UPWARD_LINK.findall(page.content_string)
    }
    for path in sorted(filter(Path.is_file, linked)):
        name = path.relative_to(root).as_posix()
        code = f"````{_LANGUAGES[path.suffix]}\n{path.read_text('utf-8').rstrip()}\n````"
        text = f"{_UNSEARCHED}# `{name}`\n\n{code}\n"
        unlisted = InclusionLevel.NOT_IN_NAV
        files.append(File.generated(config, f"{name}.md", content=text, inclusion=unlisted))
    return files


def on_page_markdown(markdown, **_):
    """Link to those pages, and drop what follows a fence's language, as in `python no-run`."""
    markdown = _UPWARD_LINK.sub(lambda link: f"]({link[1].removeprefix('../')}.md)", markdown)
    return _FENCE_WITH_NOTE.sub(r"\1", markdown)


def on_page_content(content, page, **_):
    """Turn LaTeX into MathML, which a browser draws without a script or a network."""

    def to_mathml(found):
        tag, latex = found[1], html.unescape(found[2]).strip()
        mathml = convert(latex, display="block" if tag == "div" else "inline")
        mathml = mathml.replace("\\_", "_")  # it leaves this escape in `\text`
        if "\\" in mathml:  # the converter passes an unknown command through
            _LOG.warning("%s has a formula that cannot be converted: %s", page.file.src_uri, latex)
        return f'<{tag} class="formula">{mathml}</{tag}>'

    return _FORMULA.sub(to_mathml, content)
