"""Everything public documents its parameters and its result, and has an example that runs."""

import dataclasses
import doctest
import inspect
import re
import subprocess
import sys
from functools import cached_property
from importlib import import_module
from pathlib import Path

import griffe
import pytest

import featsift
from featsift.driver import Driver
from featsift.evaluation import Evaluation
from featsift.report.drawing import Graph
from featsift.tuning.model import TunedModel

PACKAGE = Path(featsift.__file__).parent
# Users are handed these, and never call the constructor.
RESULTS = (featsift.CheckedData, featsift.Selection, Driver, Evaluation, Graph, TunedModel)
SCHEMAS = [getattr(featsift.schemas, name) for name in featsift.schemas.__all__]
# Its other members are for the package's own use.
CHECKED_DATA_METHODS = ("frame", "take")


def list_exported(module):
    for name in module.__all__:
        value = getattr(module, name)
        if inspect.ismodule(value):
            yield from list_exported(value)
        elif callable(value):
            yield value


def list_members(owner):
    """The public methods and properties that the class itself defines."""
    members = {name: value for name, value in vars(owner).items() if not name.startswith("_")}
    if owner is featsift.CheckedData:
        return [members[name] for name in CHECKED_DATA_METHODS]
    return [
        value
        for value in members.values()
        if (inspect.isfunction(value) and value.__module__.startswith("featsift"))
        or isinstance(value, property | cached_property)
    ]


def read_sections(documented):
    """Each numpydoc section's content, by its kind."""
    sections = griffe.Docstring(documented.__doc__ or "").parse("numpy", warnings=False)
    return {section.kind.name: section.value for section in reversed(sections)}


def read_described(documented, section):
    """The names that the section describes."""
    return [each.name for each in read_sections(documented).get(section, ()) if each.description]


def list_parameters(documented):
    """As written in the source: `FeatureSifter` gives scikit-learn another signature."""
    function = documented.__init__ if inspect.isclass(documented) else documented
    arguments = inspect.getargs(inspect.unwrap(function).__code__)
    names = [name for name in arguments.args if name != "self"]
    names += [f"*{arguments.varargs}"] if arguments.varargs else []
    return names + ([f"**{arguments.varkw}"] if arguments.varkw else [])


def list_modules_with_examples():
    for path in sorted(PACKAGE.rglob("*.py")):
        if b">>> " in path.read_bytes():
            parts = path.relative_to(PACKAGE.parent).with_suffix("").parts
            yield ".".join(parts).removesuffix(".__init__")


def for_each(values):
    assert values
    return pytest.mark.parametrize("public", values, ids=lambda value: value.__qualname__)


EXPORTED = list(dict.fromkeys([*list_exported(featsift), *RESULTS]))
CLASSES = [each for each in EXPORTED if inspect.isclass(each)]
MEMBERS = [member for owner in CLASSES for member in list_members(owner)]
FUNCTIONS = [each for each in (*EXPORTED, *MEMBERS) if inspect.isfunction(each)]
CONSTRUCTED = [each for each in CLASSES if "__init__" in vars(each) and each not in RESULTS]
CALLED = [*FUNCTIONS, *CONSTRUCTED]


@for_each([*FUNCTIONS, *CLASSES])
def test_a_docstring_has_a_summary_and_an_example(public):
    sections = read_sections(public)
    assert sections.get("text")
    assert any(">>> " in text for _, text in sections.get("examples", ()))


@for_each(CALLED)
def test_the_parameters_documented_are_the_signatures(public):
    assert sorted(read_described(public, "parameters")) == sorted(list_parameters(public))


@for_each(FUNCTIONS)
def test_a_result_is_documented(public):
    has_result = inspect.signature(public).return_annotation not in (None, "None")
    assert ("returns" in read_sections(public)) == has_result


def test_every_property_is_documented():
    properties = [each for each in MEMBERS if not inspect.isfunction(each)]
    assert properties
    assert all(each.__doc__ for each in properties)


@for_each([Evaluation, Graph])
def test_every_field_of_a_result_is_documented(public):
    names = {field.name for field in dataclasses.fields(public) if not field.name.startswith("_")}
    assert set(read_described(public, "attributes")) == names


@for_each(SCHEMAS)
def test_every_column_of_a_schema_is_documented(public):
    assert read_described(public, "attributes") == list(inspect.get_annotations(public))


@for_each([each for each in CALLED if "**settings" in list_parameters(each)])
def test_whatever_takes_the_settings_lists_them(public):
    listed = read_sections(public).get("other_parameters", ())
    fields = featsift.Settings.model_fields
    assert [each.name for each in listed] == list(fields)
    for each in listed:
        assert " ".join(each.description.split()).startswith(fields[each.name].description)


def test_the_reference_has_everything_public():
    reference = (PACKAGE.parent / "docs" / "api.md").read_text("utf-8")
    shown = re.findall(r"(?:^::: |\{#)featsift\.(?:\w+\.)*(\w+)", reference, re.M)
    assert set(shown) == {*featsift.__all__, *(each.__name__ for each in RESULTS)}


@pytest.mark.parametrize(
    "line",
    [
        "max_features : int, default=None",
        "keep : list of str, default=()",
        "costs : dict of str to float, default=None",
        "cv : int, splitter or list of splits, default=None",
        "basis : {'polynomial', 'spline'}, default='polynomial'",
    ],
)
def test_a_setting_is_listed_with_its_type_and_default(line):
    assert line in featsift.select.__doc__.splitlines()


@pytest.mark.slow
def test_the_settings_are_imported_without_docstrings():
    code = "from featsift import Settings, tasks; assert tasks.compute.__doc__ is None"
    subprocess.run([sys.executable, "-OO", "-B", "-c", code], check=True)


@pytest.mark.slow
@pytest.mark.parametrize("module", list(list_modules_with_examples()))
def test_the_examples_give_what_they_show_and_leave_no_files(module, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    runner = doctest.DocTestRunner(verbose=False)
    public = {f"{each.__module__}.{each.__qualname__}" for each in (*FUNCTIONS, *CLASSES)}
    for example in doctest.DocTestFinder().find(import_module(module)):
        if example.name in public:  # it must import what it uses, so that it runs as copied
            example.globs = {"__name__": "__main__"}
        runner.run(example)
    assert runner.tries
    assert not runner.failures
    assert not list(tmp_path.iterdir())
