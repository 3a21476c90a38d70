"""One peer's features from other rows. `history` runs this in the peers' own environment.

    python history_peers.py PEER FOLDER

The folder has `problem.json`, `rows.parquet` and a Parquet file for each table of events, whose
columns `key` and `known` say whose each event is and when it became known. The features of all
rows go to `features.parquet`, and the time taken to `seconds`.
"""

import json
import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

WINDOWS = (None, 30)  # in days; None is all of the past
MAX_LEVELS = 30  # of a category whose commonest levels get features


def with_featuretools(rows: pd.DataFrame, events: dict, problem: dict) -> pd.DataFrame:
    """Deep feature synthesis with the default primitives, at each row's cutoff time."""
    import featuretools as ft

    blocks = []
    for name, table in events.items():
        key = rows[problem["keys"][name]]
        owners = pd.DataFrame({"key": pd.concat([key, table["key"]]).unique()})
        entities = ft.EntitySet()
        entities.add_dataframe(owners, "owners", "key", logical_types={"key": "Categorical"})
        types = dict.fromkeys(table.select_dtypes(object), "Categorical")
        entities.add_dataframe(
            table, name, "event", make_index=True, time_index="known", logical_types=types
        )
        entities.add_relationship("owners", "key", name, "key")
        entities.add_last_time_indexes()
        cutoffs = pd.DataFrame({"key": key, "time": rows["now"]})
        for days in WINDOWS:
            made, _ = ft.dfs(
                entityset=entities,
                target_dataframe_name="owners",
                cutoff_time=cutoffs.drop_duplicates(),
                cutoff_time_in_index=True,
                training_window=days and f"{days} days",
                max_depth=1,
            )
            blocks.append(made.loc[pd.MultiIndex.from_frame(cutoffs)].reset_index(drop=True))
    return pd.concat(blocks, axis=1, ignore_index=True)


def with_getml(rows: pd.DataFrame, events: dict, problem: dict) -> pd.DataFrame:
    """FastProp with its default aggregations, which keeps the 200 that correlate best."""
    import getml

    getml.engine.launch(
        launch_browser=False, allow_push_notifications=False, home_directory=".", quiet=True
    )
    getml.engine.set_project("benchmark")
    problem["started"] = time.perf_counter()
    keys = sorted(set(problem["keys"].values()))
    roles = {"join_key": keys, "time_stamp": ["now"], "target": ["target"]}
    everything = rows[[*keys, "now", "target"]]
    population, train = (
        getml.DataFrame.from_pandas(part, name, roles)
        for name, part in {"rows": everything, "train": everything[: problem["train"]]}.items()
    )
    model, tables = getml.data.DataModel(population.to_placeholder("rows")), {}
    for name, table in events.items():
        levels = table.drop(columns="key").select_dtypes(object)
        roles = {
            "join_key": ["key"],
            "time_stamp": ["known"],
            "numerical": list(table.select_dtypes("number")),
            "categorical": [each for each in levels if levels[each].nunique() <= MAX_LEVELS],
        }
        for days in WINDOWS:
            label = f"{name}_{days}"
            tables[label] = getml.DataFrame.from_pandas(table, label, roles, ignore=True)
            model.add(tables[label].to_placeholder(label))
            model.population.join(
                model[label],
                on=(problem["keys"][name], "key"),
                time_stamps=("now", "known"),
                memory=days and getml.data.time.days(days),
            )
    loss = "SquareLoss" if problem["task"] == "regression" else "CrossEntropyLoss"
    learner = getml.feature_learning.FastProp(loss_function=loss, n_most_frequent=4, num_threads=1)
    pipeline = getml.Pipeline(data_model=model, feature_learners=[learner])
    made = pipeline.fit(train, tables, check=False).transform(population, tables)
    getml.engine.shutdown()
    return pd.DataFrame(made)


def with_mlforecast(rows: pd.DataFrame, events: dict, problem: dict) -> pd.DataFrame:
    """The usual list of lags and rolling means. It takes no gaps, so the last value fills them."""
    from mlforecast import MLForecast
    from mlforecast.lag_transforms import ExpandingMean, RollingMean, RollingStd
    from utilsforecast.preprocessing import fill_gaps

    times, step = np.unique(rows["now"], return_inverse=True)
    ahead = int((np.searchsorted(times, rows["revealed"]) - step).max())
    names = rows[problem["keys"]["past"]]
    series = pd.DataFrame({"unique_id": names, "ds": step, "y": rows["target"]})
    filled = fill_gaps(series, 1, end="per_serie").ffill()
    days = np.median(np.diff(times)) / np.timedelta64(1, "D")
    season = round(365 / days if days > 1 else len(times) / rows["now"].dt.floor("D").nunique())
    rolling = [RollingMean(size, min_samples=1) for size in (3, 7, 14, 30)]
    forecaster = MLForecast(
        [],
        freq=1,
        lags=sorted({*range(ahead, ahead + 7), max(ahead, season), max(ahead, 2 * season)}),
        lag_transforms={ahead: [*rolling, RollingStd(10, min_samples=2), ExpandingMean()]},
    )
    made = forecaster.preprocess(filled, dropna=False).drop(columns="y")
    return series.drop(columns="y").merge(made, "left").drop(columns=["unique_id", "ds"])


def main(peer: str, folder: Path) -> None:
    problem = json.loads((folder / "problem.json").read_text())
    events = {name: pd.read_parquet(folder / f"{name}.parquet") for name in problem["keys"]}
    rows = pd.read_parquet(folder / "rows.parquet")
    __import__(peer)
    problem["started"] = time.perf_counter()
    make = {"featuretools": with_featuretools, "getml": with_getml, "mlforecast": with_mlforecast}
    made = make[peer](rows, events, problem)
    (folder / "seconds").write_text(str(time.perf_counter() - problem["started"]))
    text = dict.fromkeys(made.select_dtypes(["category", object]), "string")
    made.astype(text).rename(columns="peer {}".format).to_parquet(folder / "features.parquet")


if __name__ == "__main__":
    warnings.simplefilter("ignore")
    main(sys.argv[1], Path(sys.argv[2]))
