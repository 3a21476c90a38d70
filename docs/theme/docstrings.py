"""A Griffe extension that fits the docstrings, which are written for `help`, to the site."""

import re

import griffe

import featsift

_OTHER_PARAMETERS = "\nOther Parameters\n----------------\n"
_CHOICES = re.compile(r"^(\w+ : )\{(.*)\}", re.M)
_SEE_ALSO = re.compile(r"(?<=^See Also\n--------\n)(?:.+\n?)+", re.M)
_ENTRY = re.compile(r"^([\w.]+) : ", re.M)
_PUBLIC_NAME = re.compile(rf"`(?:featsift\.)?({'|'.join(featsift.__all__)})`")


class Docstrings(griffe.Extension):
    def on_instance(self, *, obj, **_):
        if obj.docstring is None:
            return
        text = obj.docstring.value
        if obj.path == "featsift.settings.Settings":
            # Its list is added on import, and only under "Parameters" are defaults shown.
            text = featsift.Settings.__doc__.replace(_OTHER_PARAMETERS, "")
        text = _CHOICES.sub(r"\1one of \2", text)  # or Griffe takes the first for the default
        text = _SEE_ALSO.sub(_list_entries, text)
        obj.docstring.value = _PUBLIC_NAME.sub(r"[\g<0>][featsift.\1]", text)


def _list_entries(section):
    """Markdown would run the entries of "See Also" together."""
    return _ENTRY.sub(r"- `\1`: ", section[0])
