"""All settings in one frozen, validated object, and the presets that are named values of it."""

import os
import re
from pathlib import Path
from typing import Any, TypeVar

from pydantic import ConfigDict, PrivateAttr, ValidationError

from featsift.errors import FeatsiftError, did_you_mean, hide_credentials, with_safe_repr
from featsift.files import PathOrAddress, is_path, locate, require_no_scheme
from featsift.settings.flow import FlowSettings
from featsift.settings.generation import GenerationSettings
from featsift.settings.linear import LinearSettings
from featsift.settings.listing import insert_section, list_settings
from featsift.settings.methods import MethodSettings
from featsift.settings.other_rows import OtherRowSettings, Related, list_keys
from featsift.settings.registry import (
    CORE_STAGES,
    METHODS,
    SELECTORS,
    is_among,
    method_hint,
    users_methods,
)
from featsift.settings.shared import (
    ConstraintSettings,
    ReadingSettings,
    SharedSettings,
    TuningSettings,
)

_Documented = TypeVar("_Documented")

# A config key of the user's own whose value is not saved.
_SECRET = re.compile(
    r"(?i)(^|_)(password|secret|token|credentials?|storage_options|(api|access|account)_key)($|_)"
)
_WITHOUT_CALENDAR = {"time_features": False}  # only the search of `auto` makes calendar parts
_RECIPE = {
    "operators": "/",
    "correlation_threshold": 0.85,
    "cluster_distance": 1.0,
    **_WITHOUT_CALENDAR,
}
PRESETS: dict[str, dict[str, Any]] = {
    "auto": {},
    "classic": {**_RECIPE, "booster": "xgboost"},
    "paper": {**_RECIPE, "booster": "lightgbm", "oversampling": "random"},
    "staged": {"operators": "", "method": "rfe_ranking", **_WITHOUT_CALENDAR},
}


class Settings(
    TuningSettings,
    MethodSettings,
    ConstraintSettings,
    LinearSettings,
    OtherRowSettings,
    GenerationSettings,
    FlowSettings,
    ReadingSettings,
    SharedSettings,
):
    """Every setting of a run, validated and frozen.

    `select` and the other functions take these as keywords, and all but `estimator` have a flag on
    the command line. Build one yourself only to check settings early, or to configure a Hamilton
    driver of your own.

    Parameters
    ----------
    **settings
        Any of those below. The `preset` supplies the ones that are not given. Each is then an
        attribute.

    Raises
    ------
    FeatsiftError
        If a name is unknown, a value is invalid, or two settings contradict each other.

    Examples
    --------
    >>> from featsift import Settings
    >>> settings = Settings(preset="classic", base_count=6)
    >>> settings.base_count, settings.correlation_threshold
    (6, 0.85)
    """

    model_config = ConfigDict(
        frozen=True, extra="forbid", allow_inf_nan=False, coerce_numbers_to_str=True
    )

    _own_config: dict[str, Any] = PrivateAttr(default_factory=dict)  # for the user's own nodes

    def __init__(self, **settings: Any) -> None:
        preset = PRESETS.get(str(settings.get("preset")), {})
        preset = preset | _WITHOUT_CALENDAR if settings.get("method") else preset
        given = {k: v for k, v in settings.items() if v is not None or k not in preset}
        if is_path(given.get("cache_dir")):
            given["cache_dir"] = _locate_cache(given["cache_dir"])
        try:
            super().__init__(**{**preset, **given})
        except ValidationError as error:
            raise FeatsiftError(_explained(error.errors()[0])) from None
        self._refuse_contradictions()
        self._refuse_for_model()

    @classmethod
    def _for_own_modules(cls, given: dict[str, Any]) -> "Settings":
        """Settings that may hold the user's config keys and methods. The driver checks those."""
        token = users_methods.set(True)
        try:
            settings = cls(**{key: given[key] for key in given if key in cls.model_fields})
        finally:
            users_methods.reset(token)
        settings._own_config = {key: given[key] for key in given if key not in cls.model_fields}
        return settings

    def _list_methods(self) -> list[str]:
        """The nodes that these settings name, and that are none of featsift's methods."""
        named = (self.method, self.stability_method, *self.consensus_methods)
        return [name for name in named if name is not None and name not in METHODS]

    def __repr_args__(self) -> list[tuple[str | None, Any]]:
        return [(name, with_safe_repr(value)) for name, value in super().__repr_args__()]

    def _list_sources(self) -> list[Any]:
        """What these settings read, which no output may replace."""
        return [self.previous, *(table.data for table in (self.related or {}).values())]

    def _list_keys(self) -> list[str]:
        return list_keys(self.entity, self.related)

    def _refuse_contradictions(self) -> None:
        if both := [name for name in self.keep if name in self.exclude]:
            raise FeatsiftError(f"{both[0]!r} is in both keep and exclude. Remove it from one.")
        for limit in ("max_features", "max_inputs"):
            if len(self.keep) > (most := getattr(self, limit) or len(self.keep)):
                raise FeatsiftError(
                    f"keep names {len(self.keep)} columns, more than {limit}={most}. "
                    f"Raise {limit}, or keep fewer."
                )
        if self.gap and self.time is None:
            raise FeatsiftError("gap needs a time order. Name the column with time.")
        events = [name for name, table in (self.related or {}).items() if table.time]
        if self.time is None and (self.horizon or self.entity or events):
            what = "horizon" if self.horizon else "entity" if self.entity else None
            raise FeatsiftError(
                f"{what or f'the related table {events[0]!r}'} needs the time at which each row is "
                "predicted. Name that column with time."
            )
        kept_formulas = [name for name in self.keep if name in (self.formulas or {})]
        if kept_formulas and not self.runs_core_flow:
            raise FeatsiftError(
                f"keep names the formula {kept_formulas[0]!r}, and {self.method} selects among "
                "the table's columns only. Make it a column instead, or use the preset auto "
                "without a method."
            )
        if self.previous is not None and (self.preset != "auto" or self.method):
            raise FeatsiftError(
                f"{self.method or self.preset} cannot start from a previous selection. "
                "Use the preset auto without a method, or leave previous out."
            )
        if self.preset == "staged" and not is_among(self.method or "", SELECTORS):
            hint = method_hint(self.method or "", SELECTORS)
            raise FeatsiftError(f"method {self.method!r} cannot be the last step of staged.{hint}")
        if self.random_scaling and self.stability_method:
            raise FeatsiftError(
                "random_scaling is for the lasso's path alone. Unset it, or stability_method."
            )

    def _refuse_for_model(self) -> None:
        if self.model != "linear":
            if self.monotone:
                raise FeatsiftError(
                    "monotone fixes the direction of a shape, and only a linear model has shapes. "
                    'Pass model="linear", or unset monotone.'
                )
            return
        if self.preset != "auto" or self.method:
            setting = "method" if self.preset == "auto" else "preset"
            raise FeatsiftError(
                f'{setting} {getattr(self, setting)!r} fits no shapes, which model="linear" needs. '
                f"Unset {setting}, or model."
            )

    @property
    def runs_core_flow(self) -> bool:
        """Whether the selection comes from the core flow, which alone has generated features."""
        return self.preset != "staged" and self.method in (None, *CORE_STAGES)

    def to_config(self) -> dict[str, Any]:
        """Convert these settings to the config of a Hamilton driver of your own.

        Returns
        -------
        dict
            The argument of `Builder().with_config`, for the modules in `DATAFLOWS`.

        Examples
        --------
        >>> from hamilton.driver import Builder
        >>> import featsift
        >>> from sklearn.datasets import load_diabetes
        >>> inputs = {"data": load_diabetes(as_frame=True, scaled=False).frame, "target": "target"}
        >>> config = featsift.Settings(base_count=2, cv=2).to_config()
        >>> driver = Builder().with_modules(*featsift.DATAFLOWS).with_config(config).build()
        >>> sorted(driver.execute(["base_features"], inputs=inputs)["base_features"])
        ['bmi', 's5']
        """
        flow = "staged" if self.preset == "staged" else "method" if self.method else "core"
        # Hamilton lets config choose a node's edges, as `method` does, only in this mode.
        dynamic = {"hamilton.enable_power_user_mode": True}
        return {**self._own_config, **dict(self), "flow": flow, "settings": self, **dynamic}

    def described(self) -> dict[str, Any]:
        """Describe these settings in JSON values, as a saved selection records them.

        Returns
        -------
        dict
            Each setting by its name. An object, such as an estimator, becomes text that describes
            it, and `previous` becomes its file's name or its features' names. The config keys of
            your own modules follow the settings.

        Examples
        --------
        >>> from sklearn.linear_model import Ridge
        >>> from featsift import Settings
        >>> described = Settings(estimator=Ridge(alpha=2), keep="age").described()
        >>> described["estimator"], described["keep"]
        ('Ridge(alpha=2)', ['age'])
        """
        own = {key: _describe_own(key, value) for key, value in self._own_config.items()}
        return {name: _described(name, value) for name, value in self} | own


_LISTING = list_settings(Settings.model_fields, PRESETS)


def lists_settings(documented: _Documented) -> _Documented:
    """Add every setting to the docstring of a function or class that takes `**settings`."""
    if documented.__doc__ is not None:  # `python -OO` strips docstrings
        documented.__doc__ = insert_section(documented.__doc__, _LISTING)
    return documented


lists_settings(Settings)


def _locate_cache(folder: PathOrAddress) -> Path:
    if not isinstance(path := locate(folder), Path):
        raise FeatsiftError(
            f"cache_dir cannot be the address {path}: it holds pickles, by which anyone who can "
            "write there could run code here. Use a local folder, or featsift.tasks to share work."
        )
    require_no_scheme(path)
    return path


def _described(name: str, value: Any) -> Any:
    if name in ("previous", "cache_dir") and is_path(value):
        return locate(value).name  # its folders may name a person
    if name == "scheduler" and value:
        return hide_credentials(value)
    if name == "related" and value is not None:
        return {table: _describe_related(each) for table, each in value.items()}
    if value is None or isinstance(value, bool | int | float | str | dict):
        return value
    if isinstance(value, tuple):
        return f"{len(value)} given splits" if name == "cv" else list(value)
    if name == "previous":
        return value.features
    return _describe_object(value)


def _describe_related(table: Related) -> dict[str, Any]:
    """Without its data, which the fingerprint stands for."""
    return {"key": list(table.key), "time": table.time}


def _describe_own(key: str, value: Any) -> Any:
    if isinstance(value, str | dict) and _SECRET.search(str(key)):
        return "hidden"
    if isinstance(value, str):
        return hide_credentials(value)
    if isinstance(value, dict):
        return {
            name: _describe_own(name, each) if isinstance(each, str | dict) else each
            for name, each in value.items()
        }
    if getattr(value, "shape", ()):  # a table's values belong in no selection or report
        return f"{type(value).__name__} of shape {value.shape}"
    if isinstance(value, list | tuple) and all(isinstance(each, str) for each in value):
        return list(map(hide_credentials, value))
    if isinstance(value, os.PathLike):
        return Path(value).name
    return _describe_object(value) if isinstance(value, tuple) else _described(key, value)


def _describe_object(value: Any) -> str:
    return hide_credentials(re.sub(r" at 0x[0-9a-f]+", "", " ".join(repr(value).split())))


_BESIDE_AN_ARRAY = {
    "event": "For an array, pass the times and the events as the two columns of the target, with "
    "task='survival'.",
    "groups": "For an array, use FeatureSifter.fit(X, y, groups=...).",
    "weights": "For an array, use FeatureSifter.fit(X, y, sample_weight=...).",
}


def _explained(problem: Any) -> str:
    name, value = str(problem["loc"][0]), problem["input"]
    if problem["type"] == "extra_forbidden":
        return f"no setting named {name!r}.{did_you_mean(name, Settings.model_fields)}"
    if name in _BESIDE_AN_ARRAY and hasattr(value, "shape"):
        return f"{name} takes a column's name, not its values. {_BESIDE_AN_ARRAY[name]}"
    cause = problem["msg"].removeprefix("Value error, ").replace("Input should", "it should")
    choices = re.findall(r"'([^']+)'", cause) if problem["type"] == "literal_error" else []
    stop = "" if cause.endswith("?") else "."
    shown = hide_credentials(repr(value))[:80]
    return f"{name} cannot be {shown}: {cause}{stop}{did_you_mean(value, choices)}"
