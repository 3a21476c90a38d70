"""A MkDocs hook, so that formulas can be written as GitHub renders them."""

import html
import logging
import re

from latex2mathml.converter import convert

_LOG = logging.getLogger("mkdocs.hooks")
_FORMULA = re.compile(r'<(span|div) class="arithmatex">\\[(\[](.*?)\\[)\]]</\1>', re.S)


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
