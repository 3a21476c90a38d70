"""Whatever an error or a warning tells the user to do works, in Python and on the command line.

A case starts from a job that goes wrong, and has one change to that job for each piece of advice.
"""

import datetime as dt
import re
import sys
from typing import NamedTuple

import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import KFold
from sklearn.neighbors import KNeighborsRegressor
from tables import noise, planted

import featsift
from featsift import FeatsiftError, memory
from featsift.cli import main

pytestmark = pytest.mark.slow

ROW = pl.int_range(pl.len())
NUMBERS = planted(60, 3)
CLASSES = planted(60, 3, classes=3)
DAYS = NUMBERS.with_columns(day=ROW, shop=ROW % 3, w=1 + ROW % 2)
WORDS = pl.format("w{}", ROW % 4)
TEXT = NUMBERS.select("y", a=(pl.col("x0") > 2).cast(pl.String), b=WORDS)
USUAL = {"table": NUMBERS, "target": "y", "ask": "selection", "cv": 2, "n_jobs": 1, "operators": ""}


class Case(NamedTuple):
    """`job` and each fix hold settings, or else `table`, `target` or `ask`. None unsets one."""

    words: str
    job: dict
    fixes: tuple[dict, ...]

    def list_jobs(self):
        jobs = [USUAL | self.job | fix for fix in ({}, *self.fixes)]
        return [{name: value for name, value in job.items() if value is not None} for job in jobs]


def case(words, job, *fixes):
    return pytest.param(Case(words, job, fixes), id=re.sub(r"\W+", " ", words)[:50])


def changed(table=NUMBERS, **columns):
    return {"table": table.with_columns(**columns)}


def rare(rows):
    return changed(y=pl.when(rows > ROW).then(2).otherwise(pl.col("x0") > 2))


ERRORS = [
    # Settings
    case("Did you mean 'x0'", {"keep": ["x00"]}, {"keep": ["x0"]}),
    case("Did you mean 'paper'", {"preset": "papr"}, {"preset": "paper"}),
    case("Did you mean 'mrmr_ranking'", {"method": "mrmr"}, {"method": "mrmr_ranking"}),
    case("Did you mean 'r2'", {"metric": "R2"}, {"metric": "r2"}),
    case(
        "Remove it from one", {"keep": ["x0"], "exclude": ["x0"]}, {"keep": None}, {"exclude": None}
    ),
    case(
        "Raise max_features, or keep fewer",
        {"keep": ["x0", "x1"], "max_features": 1},
        {"max_features": 2},
        {"keep": ["x0"]},
    ),
    case("Name the column with time", {"table": DAYS, "gap": 2}, {"time": "day"}),
    case(
        "Unset it, or stability_method",
        {"method": "stability_scores", "random_scaling": True, "stability_method": "mrmr_ranking"},
        {"random_scaling": None},
        {"stability_method": None},
    ),
    case(
        "last step of staged.*lasso_coefficients",
        {"preset": "staged", "method": "rfecv_support"},
        {"method": "lasso_coefficients"},
    ),
    case("use at least 2 folds", {"cv": 1}, {"cv": 2}),
    case("or -1 for all", {"n_jobs": 0}, {"n_jobs": -1}),
    case(
        r'characters / - \* \+, or "" for none',
        {"operators": "^"},
        {"operators": "-+"},
        {"operators": ""},
    ),
    case("or leave scheduler out", {"scheduler": "no-such-protocol://"}, {"scheduler": None}),
    case(
        "Raise max_cost, or keep fewer",
        {"keep": ["x0", "x1"], "costs": {"x0": 2}, "max_cost": 2},
        {"max_cost": 3},
        {"keep": ["x0"]},
    ),
    case("buys no column.*Raise max_cost", {"max_cost": 0.5}, {"max_cost": 1}),
    # Columns and their roles
    case("Name another column", {"table": DAYS, "groups": "y"}, {"groups": "shop"}),
    case(
        "Remove it from keep",
        {"table": DAYS, "time": "day", "time_features": False, "keep": ["day"]},
        {"keep": None},
    ),
    case(
        "holds List.*Remove it from keep",
        changed(parts=pl.concat_list(ROW)) | {"keep": ["parts"]},
        {"keep": None},
    ),
    case(
        "Remove it from categorical",
        changed(day=ROW.cast(pl.Date)) | {"categorical": ["day"]},
        {"categorical": None},
    ),
    case(
        "Fill those in, or remove the rows",
        changed(shop=pl.when(ROW > 0).then(ROW % 6)) | {"groups": "shop"},
        changed(shop=ROW % 6),
        {"table": NUMBERS.with_columns(shop=ROW % 6)[1:]},
    ),
    case(
        "Make it dates or numbers, or name its format",
        changed(day=pl.format("day {} of 2024", ROW + 1)) | {"time": "day"},
        changed(day=ROW),
        {"date_format": {"day": "day %j of %Y"}},
    ),
    case(
        "Use a column of numbers, text or dates",
        changed(DAYS, parts=pl.concat_list(ROW)) | {"groups": "parts"},
        {"groups": "shop"},
    ),
    case("Add one that varies", {"table": NUMBERS.select("y", a=1)}, {"table": NUMBERS["y", "x0"]}),
    case("Pass more", {"table": NUMBERS.head(1)}, {"table": NUMBERS.head(4)}),
    # The target
    case("Name a column that varies", changed(y=1), {"target": "x0"}),
    case(
        "Use task 'classification', or make it a number",
        changed(y=WORDS) | {"task": "regression"},
        {"task": "classification"},
        changed(y=ROW % 4),
    ),
    case(
        r"regression target\. Make it a number",
        changed(y=pl.format("w{}", ROW)) | {"task": "regression"},
        changed(y=ROW),
    ),
    case(
        "Use task 'regression', or merge its values into a few words or whole numbers",
        changed(y=ROW % 3 + 0.5) | {"task": "classification"},
        {"task": "regression"},
        changed(y=ROW % 3),
    ),
    case("Rescale it", changed(y=pl.col("y") * 1e200), changed(y=pl.col("y") * 1e20)),
    # Folds
    case("Pass cv 3, or merge it", rare(3) | {"cv": 5}, {"cv": 3}, changed(y=pl.col("x0") > 2)),
    case(
        "Remove it, or merge", rare(1) | {"task": "classification"}, {"table": rare(1)["table"][1:]}
    ),
    case("rows.*Pass cv 6", {"table": NUMBERS.head(6), "cv": 10}, {"cv": 6}),
    case("groups.*Pass cv 3", {"table": DAYS, "groups": "shop", "cv": 5}, {"cv": 3}),
    case("time.*Pass cv 2", {"table": DAYS, "time": "shop", "cv": 5}, {"cv": 2}),
    case("time has 2 values.*Leave cv unset", {"table": DAYS, "time": "w"}, {"cv": None}),
    case("Pass outer_cv 3", rare(3) | {"ask": "evaluate", "outer_cv": 5}, {"outer_cv": 3}),
    case(
        "groups.*Pass outer_cv 3",
        {"table": DAYS, "groups": "shop", "ask": "evaluate", "outer_cv": 5},
        {"outer_cv": 3},
    ),
    case(
        r"cannot be evaluated\. Use more groups\.",
        {"table": DAYS, "groups": "w", "ask": "evaluate"},
        {"groups": "shop"},
    ),
    case(
        "Use more groups, or more outer folds",
        {"table": DAYS, "groups": "shop", "ask": "evaluate", "outer_cv": 2},
        changed(DAYS, shop=ROW % 4),
        {"outer_cv": 3},
    ),
    case(
        "Use more distinct times, or a smaller gap",
        changed(day=ROW % 4) | {"time": "day", "gap": 1, "ask": "evaluate", "outer_cv": 2},
        changed(day=ROW % 12),
        {"gap": 0},
    ),
    case(
        "time has 3 values.*Pass outer_cv 2",
        {"table": DAYS, "time": "shop", "ask": "evaluate", "outer_cv": 5},
        {"outer_cv": 2},
    ),
    case(
        "more distinct values, or a smaller gap",
        {"table": DAYS, "time": "shop", "gap": 3},
        {"time": "day"},
        {"gap": 1},
    ),
    case(
        "or drop groups",
        changed(DAYS, shop=1) | {"time": "day", "groups": "shop"},
        {"groups": None},
    ),
    case(
        "Pass a fold count, or splits that avoid this",
        {"table": DAYS, "groups": "shop", "cv": KFold(2)},
        {"cv": 2},
        {"cv": [(range(0, 60, 3), range(1, 60, 3))]},
    ),
    case("Make the splits from", {"cv": [(range(50), [99])]}, {"cv": [(range(50), range(50, 60))]}),
    # Formulas
    case("Give it another", {"formulas": {"x0": "x1 * x2"}}, {"formulas": {"f": "x1 * x2"}}),
    case(
        "Set time_features=True",
        {"table": DAYS, "time": "day", "formulas": {"f": "day % 7"}, "time_features": False},
        {"time_features": True},
    ),
    case(
        "Remove it there, or from the formula",
        {"exclude": ["x1"], "formulas": {"f": "x0 * x1"}},
        {"exclude": None},
        {"formulas": {"f": "x0 * x2"}},
    ),
    case(
        "Make it a column instead, or use the preset auto without a method",
        {"formulas": {"f": "x0 * x1"}, "keep": ["f"], "preset": "staged"},
        changed(f=pl.col("x0") * pl.col("x1")) | {"formulas": None},
        {"preset": "auto"},
    ),
    case(
        "would leak. Use other columns", {"formulas": {"f": "y * 2"}}, {"formulas": {"f": "x0*2"}}
    ),
    case(
        "Make it a number in the table first",
        changed(wait=pl.duration(hours=ROW % 9)) | {"formulas": {"f": "wait * x0"}},
        changed(wait=ROW % 9),
    ),
    # Models and metrics
    case(
        "Pass one that does, or set task",
        {"table": CLASSES, "estimator": Ridge()},
        {"estimator": LogisticRegression()},
        {"task": "regression"},
    ),
    case(
        "Pass one that does, or leave weights unset",
        {"table": DAYS, "weights": "w", "estimator": KNeighborsRegressor()},
        {"estimator": Ridge()},
        {"weights": None},
    ),
    case("Pass another metric", {"metric": "accuracy"}, {"metric": "r2"}),
    case(
        "larger folds, or another metric",
        {"table": NUMBERS.head(8), "cv": 8, "metric": "r2"},
        {"cv": 2},
        {"metric": "neg_mean_absolute_error"},
    ),
    case(
        "Use oversampling 'random' or 'none'",
        changed(rare(8)["table"], w=1 + ROW % 2) | {"weights": "w", "oversampling": "smote"},
        {"oversampling": "random"},
        {"oversampling": "none"},
    ),
    # Methods
    case(
        "Turn standardize on, or rescale it",
        changed(x0=pl.col("x0") * 1e200) | {"method": "ridge_coefficients", "standardize": False},
        {"standardize": True},
        {"table": NUMBERS},
    ),
    case("Raise degree", {"method": "expanded_features", "degree": 1}, {"degree": 2}),
    case(
        r"Use impurity_importance, which takes text and dates\.",
        {"table": TEXT, "method": "pca_components"},
        {"method": "impurity_importance"},
    ),
    case(
        "Use impurity_importance.*or lower variance_threshold",
        changed(TEXT, x=ROW % 7 / 100) | {"method": "pca_components", "variance_threshold": 0.1},
        {"method": "impurity_importance"},
        {"variance_threshold": 0},
    ),
    case("Use PCA: pca_components", {"method": "lda_components"}, {"method": "pca_components"}),
    case("reduction 'pca'", {"preset": "staged", "reduction": "lda"}, {"reduction": "pca"}),
    case(
        "Raise it to 0.334 or more",
        {"method": "stability_scores", "max_false_positives": 0.1},
        {"max_false_positives": 0.334},
    ),
    case(
        "Use lasso_coefficients with lasso_alpha",
        changed(shop=1) | {"groups": "shop", "ask": "stability_scores"},
        {"ask": "lasso_coefficients", "lasso_alpha": 0.1},
    ),
    *(
        case(
            f"{cause}.*Use univariate_test 'f' or 'mutual_information'",
            {"table": table, "method": "univariate_scores", "univariate_test": test},
            {"univariate_test": "f"},
            {"univariate_test": "mutual_information"},
        )
        for cause, table, test in [
            ("needs classes", NUMBERS, "chi_squared"),
            ("negative", CLASSES.with_columns(-pl.col("x0")), "chi_squared"),
            ("ordered target", CLASSES, "pearson"),
        ]
    ),
    case(
        "Lower base_count, or use fewer operators",
        {"table": noise(8, 110), "preset": "classic", "base_count": 110, "operators": "/-*+"}
        | {"ask": "feature_definitions"},
        {"base_count": 5},
        {"operators": "*"},
    ),
    case(
        "Name them all in methods",
        {"ask": "compare", "method": "mrmr_ranking", "outer_cv": 2},
        {"method": None, "methods": ["mrmr_ranking"]},
    ),
]

HOURS = pl.DataFrame(
    {"t": [dt.datetime(2024, 1, 1) + dt.timedelta(hours=hour) for hour in range(300)]}
).hstack(noise(300, 1))
VISITS = noise(200, 1).with_columns(who=pl.format("p{}", ROW % 25), y=pl.col("y") / 9 + ROW % 25)
WARNINGS = [
    case(
        "leave those cells empty",
        changed(x2=pl.when(ROW > 2).then("x2").otherwise(-999)),
        changed(x2=pl.when(ROW > 2).then("x2")),
    ),
    case("leave it out with exclude", changed(copy=pl.col("y") * 2), {"exclude": ["copy"]}),
    case(
        "'n' looks like an identifier",
        changed(n=ROW),
        {"exclude": ["n"]},
        {"time": "n"},
        {"groups": "n"},
    ),
    case(
        "by its logarithm",
        changed(y=pl.when(ROW == 0).then(1e3).otherwise(pl.col("y").exp() / 50)),
        changed(y=pl.when(ROW == 0).then(1e3).otherwise(pl.col("y").exp() / 50).log()),
    ),
    case(
        "or remove the copies",
        {"table": pl.concat([NUMBERS.with_columns(who=ROW // 6)] * 2)},
        {"table": NUMBERS},
    ),
    case(
        "set time='t'",
        {"table": HOURS.with_columns(y=pl.col("y").cum_sum())},
        {"time": "t"},
    ),
    case("set groups='who'", {"table": VISITS}, {"groups": "who"}),
    case(
        "use the preset auto without a method",
        {"preset": "paper", "method": "mrmr_ranking", "cross_fit": True},
        {"preset": "auto", "method": None},
    ),
    case(
        "name its column with time",
        changed(NUMBERS.sort("y"), day=ROW // 2) | {"preset": "paper"},
        {"time": "day"},
    ),
    case(
        "Raise max_rows",
        changed(planted(600, 2), y=ROW < 12) | {"max_rows": 100},
        {"max_rows": 600},
    ),
    case(
        "Use lasso_coefficients or ridge_coefficients",
        {"table": planted(12, 20), "method": "linear_coefficients"},
        {"method": "lasso_coefficients"},
        {"method": "ridge_coefficients"},
    ),
    case(
        "Unset it to have one",
        {"method": "stability_scores", "lasso_alpha": 0.1},
        {"lasso_alpha": None},
    ),
    case(
        "rfe_ranking and permutation_importance do",
        {"method": "mrmr_ranking", "estimator": Ridge()},
        {"method": "rfe_ranking"},
        {"method": "permutation_importance"},
    ),
    case(
        "Leave max_features unset",
        {"table": planted(60, 8), "method": "stability_scores", "max_features": 5}
        | {"lasso_alpha": 0.02},
        {"max_features": None},
    ),
    case(
        "leave / out of operators",
        changed(
            planted(200, 2), x1=pl.col("x1") - 2, y=(pl.col("x0") / (pl.col("x1") - 2)).arctan()
        )
        | {"operators": "/*"},
        {"operators": "*"},
    ),
    case(
        "Loosen its settings, or use another method",
        {"method": "lasso_coefficients", "lasso_alpha": 1e6},
        {"lasso_alpha": 0.01},
        {"method": "mrmr_ranking"},
    ),
    case(
        "Two methods make weaker claims",
        changed(x1=pl.col("x0") + pl.col("x1") / 100, y=pl.col("x0") + pl.col("x2") / 20)
        | {"method": "discoveries", "exclude": ["x2"]},
        {"method": "univariate_scores"},
        {"method": "stability_scores"},
    ),
]


def run_in_python(table, target, ask, **settings):
    """The warnings of a job."""
    if ask in ("evaluate", "compare"):
        getattr(featsift, ask)(table, target, **settings)
        return []
    inputs = {"data": table, "target": target}
    result = featsift.build_driver(**settings).execute([ask], inputs=inputs)[ask]
    return getattr(result, "warnings", [])


def as_flags(name, value):
    flag = name.replace("_", "-")
    if isinstance(value, bool):
        return [f"--{flag}" if value else f"--no-{flag}"]
    if isinstance(value, dict):
        value = [f"{key}={text}" for key, text in value.items()]
    if not isinstance(value, list):
        value = [value]
    if not all(isinstance(each, str | int | float) for each in value):
        pytest.skip(f"this {name} has no flag")
    return [f"--{flag}", *map(str, value)]


@pytest.fixture(params=["python", "command line"])
def run(request, tmp_path, capsys):
    def run_command(table, target, ask, **settings):
        table.write_parquet(file := str(tmp_path / "t.parquet"), row_group_size=250)
        commands = {"evaluate": ["run", file, "--out", str(tmp_path)], "compare": ["compare", file]}
        flags = [flag for setting in settings.items() for flag in as_flags(*setting)]
        status = main([*commands.get(ask, ["get", file, ask]), "--target", target, *flags])
        said = capsys.readouterr().err
        if status:
            raise FeatsiftError(said)
        return said.splitlines()

    return run_in_python if request.param == "python" else run_command


@pytest.mark.parametrize("case", ERRORS)
def test_the_advice_of_an_error_works(case, run):
    wrong, *mended = case.list_jobs()
    with pytest.raises(FeatsiftError, match=case.words):
        run(**wrong)
    assert mended
    for job in mended:
        run(**job)


@pytest.mark.parametrize("case", WARNINGS)
def test_the_advice_of_a_warning_ends_it(case, run):
    is_warned = [case.words in " ".join(run(**job)) for job in case.list_jobs()]
    assert is_warned == [True, *[False] * len(case.fixes)]


LARGE = planted(2000, 40)
MEMORY = [
    case(
        "a table of.*Set max_rows, or leave columns out with exclude",
        {"table": LARGE, "ask": "checked_data", "free": 0.5},
        {"max_rows": 500},
        {"exclude": LARGE.columns[10:-1]},
    ),
    *(
        case(
            f"{what}.*Set max_rows, or leave columns out with exclude",
            {"table": LARGE, "ask": artifact, "free": 2},
            {"max_rows": 300},
            {"exclude": LARGE.columns[5:-1]},
        )
        for what, artifact in [("PCA", "pca_components"), ("linear", "ridge_coefficients")]
    ),
    case(
        "Lower degree, or use exclude",
        {"table": LARGE, "ask": "expanded_features", "degree": 5, "free": 5},
        {"degree": 2},
        {"exclude": LARGE.columns[5:-1]},
    ),
    case(
        "Unset shuffle_threshold, or leave columns out",
        {"table": planted(20, 40), "ask": "permutation_importance", "free": 5}
        | {"shuffle_threshold": 0.9},
        {"shuffle_threshold": None},
        {"exclude": LARGE.columns[5:-1]},
    ),
]


@pytest.mark.parametrize("case", MEMORY)
def test_the_advice_on_memory_works(case, run, monkeypatch):
    """`free` is the free memory, in copies of the table."""
    jobs = case.list_jobs()
    [free] = {job.pop("free") * job["table"].estimated_size() for job in jobs}
    monkeypatch.setattr(memory, "ALWAYS_ALLOWED", 0)
    monkeypatch.setattr(memory, "free_memory", lambda: free)
    with pytest.raises(FeatsiftError, match=case.words):
        run(**jobs[0])
    for job in jobs[1:]:
        run(**job)


def test_the_other_booster_serves_where_xgboost_cannot_load(run, monkeypatch):
    monkeypatch.setitem(sys.modules, "xgboost", None)
    job = USUAL | {"preset": "classic"}
    with pytest.raises(FeatsiftError, match="Or set booster to 'lightgbm'"):
        run(**job)
    run(**job, booster="lightgbm")
