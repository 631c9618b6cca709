import shutil

from kfp.dsl import Dataset, Metrics, Model

from mcm.components import pod
from mcm.metrics.evaluation import SUMMARY_FILE, Evaluation
from mcm.records import StepConfig
from mcm.runtime import Runtime
from mcm.steps import evaluate
from mcm.study.cell import Cell


def run(
    config_json: str,
    cell_json: str,
    prepared_key: str,
    store: str,
    trained: Model,
    evaluated: Dataset,
    metrics: Metrics,
) -> None:
    cell = Cell.model_validate_json(cell_json)
    out = pod.outputs_in(evaluated).evaluate(cell.name)
    evaluate.run(
        StepConfig.model_validate_json(config_json),
        pod.fetch_prepared(store, prepared_key, cell),
        pod.outputs_in(trained).model(cell.name),
        out,
        runtime=Runtime("cpu"),
    )
    evaluated.metadata["cell"] = cell.name
    shutil.copyfile(out / SUMMARY_FILE, metrics.path)
    summary = Evaluation(out).summary.model_dump(exclude={"format"})
    for name, value in summary.items():
        if isinstance(value, int | float):
            metrics.log_metric(name, float(value))
