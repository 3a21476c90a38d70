"""The user's modules beside featsift's: their config keys, their names and their replacements."""

import functools
import inspect
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from types import FunctionType, ModuleType
from typing import Any, get_type_hints

from hamilton.driver import Driver
from hamilton.function_modifiers import tag
from hamilton.graph_types import HamiltonNode

from featsift import schemas
from featsift.dataflows.edges import Nodes, list_parents
from featsift.errors import FeatsiftError, did_you_mean
from featsift.execution.modules import list_functions
from featsift.schemas.validation import validated
from featsift.settings import Settings

TABLE_INPUTS = ("data", "target")
_INHERITED_TAGS = ("stage", "internal", "schema")


class Extensions:
    """The user's modules, adapted so that Hamilton can put them in one graph with ours.

    Hamilton has one namespace, in which a config key hides a node and a later node replaces an
    earlier one. So a function that is named like a setting, an option or an internal node gets an
    alias, and so does each parameter that means it. A function that replaces an artifact takes on
    its tags, and its result is checked.
    """

    def __init__(
        self, modules: Sequence[ModuleType], settings: Settings, dataflows: Sequence[ModuleType]
    ) -> None:
        ours = _list_our_nodes(dataflows, settings)
        functions = [each for module in modules for each in list_functions(module).values()]
        names = set(map(_name_node, functions))
        reserved = {name for name, node in ours.items() if not is_artifact(node)}
        reserved -= set(TABLE_INPUTS)  # which a node of the user's may supply
        self.aliases = {name: _find_alias(name, {*names, *ours}) for name in names & reserved}
        self._artifacts = {name: node for name, node in ours.items() if is_artifact(node)}
        self.modules = list(map(self._adapt_module, modules))
        nodes, config_keys = _describe(self.modules, settings.to_config())
        own = {name: node for name, node in nodes.items() if not node.is_external_input}
        self.replaced = [name for name in own if name in self._artifacts]
        self._refuse_ambiguous(own, reserved, config_keys, settings)
        taken = {name for each in functions for name in inspect.signature(each).parameters}
        _check_keys(settings._own_config, {*taken, *nodes, *config_keys} - {*names, *own}, ours)
        # Hamilton refuses 7 for a parameter of type float, where Python's users expect it to do.
        self.config = {
            key: float(value)
            if type(value) is int and key in nodes and nodes[key].type is float
            else value
            for key, value in settings._own_config.items()
        }

    def _adapt_module(self, module: ModuleType) -> ModuleType:
        adapted = ModuleType(module.__name__)  # by which name Hamilton knows its functions
        for name, function in list_functions(module).items():
            setattr(adapted, name, self._adapt_function(function))
        return adapted

    def _adapt_function(self, function: FunctionType) -> Callable[..., Any]:
        name, signature = _name_node(function), inspect.signature(function)
        # A node cannot take itself, so a parameter with its own name means featsift's.
        renamed = {p: self.aliases.get(p, p) if p != name else p for p in signature.parameters}
        original = {new: old for old, new in renamed.items()}
        replaced = self._artifacts.get(name)
        if replaced is None and self.aliases.keys().isdisjoint([name, *renamed]):
            return function

        @functools.wraps(function)
        def adapted(*args: Any, **kwargs: Any) -> Any:
            result = function(*args, **{original[key]: each for key, each in kwargs.items()})
            what = f"the result of your node {name}"
            return result if replaced is None else check_value(replaced, result, what)

        hints = get_type_hints(function, include_extras=True)
        parameters = [each.replace(name=renamed[p]) for p, each in signature.parameters.items()]
        vars(adapted)["__signature__"] = signature.replace(parameters=parameters)
        adapted.__annotations__ = {renamed.get(key, key): hint for key, hint in hints.items()}
        adapted.__name__ = self.aliases.get(name, name) + function.__name__.removeprefix(name)
        if replaced is None:
            return adapted
        tags: dict[str, Any] = {k: v for k, v in replaced.tags.items() if k in _INHERITED_TAGS}
        return tag(**tags)(adapted)

    def _refuse_ambiguous(
        self, own: Nodes, reserved: set[str], config_keys: set[str], settings: Settings
    ) -> None:
        """An alias cannot reach a name that is given to a decorator, or that a setting holds."""
        unclear = own.keys() & reserved
        unclear |= self.aliases.keys() & {*config_keys, *settings._list_methods()}
        for name, node in own.items():
            unclear |= {p for p in list_parents(node) if self.aliases.get(p, name) != name}
        for name in sorted(unclear):
            raise FeatsiftError(
                f"your node {name!r} has the name of a setting or of an internal node, and a "
                "decorator or a method's name could mean either. Rename your node."
            )


def is_artifact(node: HamiltonNode) -> bool:
    return not node.is_external_input and node.tags.get("internal") != "true"


def check_value(node: HamiltonNode, value: Any, what: str) -> Any:
    """A value from the user, in the shape that the node gives."""
    if schema := getattr(schemas, str(node.tags.get("schema")), None):
        return validated(value, schema, what)
    if node.type == list[str]:
        names = list(value) if isinstance(value, Iterable) else [value]
        if isinstance(value, str) or not all(isinstance(each, str) for each in names):
            raise FeatsiftError(f"{what} must be a list of names.")
        return value if isinstance(value, list) else names  # ours may carry their evidence
    return value


def list_nodes(driver: Driver) -> dict[str, HamiltonNode]:
    return {node.name: node for node in driver.list_available_variables()}


def _list_our_nodes(dataflows: Sequence[ModuleType], settings: Settings) -> Nodes:
    """featsift's nodes, settings and inputs, without the user's config keys and methods."""
    config = settings.model_copy()
    config._own_config = {}
    nodes = list_nodes(Driver(config.to_config(), *dataflows))
    return {
        name: node
        for name, node in nodes.items()
        if not node.is_external_input
        or name not in settings._list_methods()
        or name in Settings.model_fields
    }


def _name_node(function: FunctionType) -> str:
    """A `config.when` variant is named like its node, with a suffix after two underscores."""
    return function.__name__.rpartition("__")[0] or function.__name__


def _find_alias(name: str, taken: Collection[str]) -> str:
    alias = f"your_{name}"
    return _find_alias(alias, taken) if alias in taken else alias


def _check_keys(keys: Iterable[str], read: set[str], ours: Nodes) -> None:
    """Refuse a config key that is a name of ours, or that none of the user's functions reads."""
    for key in keys:
        if key in ours:
            raise FeatsiftError(
                f"{key} is an input or a node of featsift's, not a setting. Pass it to execute, "
                "or give your config key another name."
            )
        if key not in read:
            hint = did_you_mean(key, {*Settings.model_fields, *(read - ours.keys())})
            raise FeatsiftError(f"no setting named {key!r}.{hint}")


class _WatchedConfig(dict[str, Any]):
    """A config that notes the keys which decorators look up."""

    def __init__(self, config: Mapping[str, Any]) -> None:
        super().__init__(config)
        self.read: set[str] = set()

    def __getitem__(self, key: str) -> Any:
        self.read.add(key)
        return super().__getitem__(key)

    def get(self, key: str, default: Any = None) -> Any:
        self.read.add(key)
        return super().get(key, default)


def _describe(modules: Sequence[ModuleType], config: Mapping[str, Any]) -> tuple[Nodes, set[str]]:
    """The nodes of these modules alone, and the config keys that their decorators read."""
    watched = _WatchedConfig(config)
    Driver(watched, *modules, allow_module_overrides=True)
    # Again with those keys alone, since any other might hide a node of its name.
    needed = {key: config[key] for key in watched.read if key in config}
    return list_nodes(Driver(needed, *modules, allow_module_overrides=True)), watched.read
