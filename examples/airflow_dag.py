"""An Airflow 3 DAG: rank and stability in parallel, then select, evaluate, check drift and apply.

Copy it into your DAGs folder, and trigger it with addresses or paths that every worker can see:

    airflow dags trigger featsift --conf '{"data": "s3://bucket/train.parquet", "target": "price",
        "new_data": "s3://bucket/today.parquet", "out": "s3://bucket/featsift"}'
"""

import json
from urllib.parse import quote

import featsift
from featsift import tasks

try:
    import fsspec
    from airflow.sdk import Param, dag, get_current_context, task
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        'This DAG needs Airflow 3. From the featsift folder, run: pip install ".[airflow]"'
    ) from error


def run_folder() -> str:
    """Each run has a folder of its own, and a retried task writes into the same one."""
    context = get_current_context()
    folder, run = context["params"]["out"].rstrip("/"), quote(context["run_id"], safe="")
    return f"{folder}/{run}"


def other_rows() -> dict:
    """For features from earlier rows and related tables, which new rows need as well."""
    params = get_current_context()["params"]
    history = params["history"] or params["data"]
    return {"history": history, "related": params["settings"].get("related")}


def compute(artifact: str, *given: dict[str, str]) -> dict[str, str]:
    params = get_current_context()["params"]
    return tasks.compute(
        artifact,
        params["data"],
        params["target"],
        out=run_folder(),
        given=given,
        **params["settings"],
    )


@dag(
    dag_id="featsift",
    schedule=None,
    default_args={"retries": 2},
    params={
        "data": Param(type="string", description="The table to select from."),
        "target": Param(type="string", description="The column to predict."),
        "new_data": Param(type="string", description="The rows to compute the features of."),
        "history": Param(None, type=["null", "string"], description="Earlier rows; else `data`."),
        "out": Param(type="string", description="A folder for all workers, as in a bucket."),
        "fail_on_drift": Param(False, type="boolean", description="Apply only if nothing drifted."),
        "settings": Param({}, type="object", description="Keywords of featsift.Settings."),
    },
)
def feature_selection():
    @task
    def rank():
        return compute("importance_ranking")

    @task
    def stability():
        return compute("stability_scores")

    @task
    def select(ranked, stable):
        paths = compute("selection", ranked, stable)
        steady = set(featsift.read_table(paths["stability_scores"]).filter("kept")["feature"])
        inputs = featsift.load(paths["selection"]).inputs
        print("Used, and stable across subsamples:", [name for name in inputs if name in steady])
        return paths

    @task
    def evaluate(selected):
        paths = compute("evaluation", selected)
        with fsspec.open(paths["evaluation"]) as file:
            print(json.load(file)["value"]["verdict"])
        return paths

    @task(retries=0)  # rows that drifted will still have drifted at the next try
    def drift(selected):
        params = get_current_context()["params"]
        return tasks.drift(
            selected["selection"],
            params["new_data"],
            out=f"{run_folder()}/drift.parquet",
            fail=params["fail_on_drift"],
            **other_rows(),
        )

    @task
    def apply(evaluated):
        new_data = get_current_context()["params"]["new_data"]
        out = f"{run_folder()}/features.parquet"
        return tasks.apply(evaluated["selection"], new_data, out=out, **other_rows())

    selected = select(rank(), stability())
    drift(selected) >> apply(evaluate(selected))


feature_selection()
