"""Reports and histories as pandas DataFrames. A column has the same type however few values it holds."""

from collections.abc import Mapping, Sequence

import pandas as pd
from pydantic import BaseModel

from nightbench_schemas.api import CasePoint
from nightbench_schemas.base import Scalar
from nightbench_schemas.readings import Reading
from nightbench_schemas.report import Report
from nightbench_schemas.scorecard import Scorecard

_READINGS = {"base": "float64", "value": "float64", "unit": "string", "metric": "string", "noise": "float64"}
_JUDGEMENT = {"outcome": "string", "verdict": "string"}


def cases_frame(report: Report) -> pd.DataFrame:
    """A row for each case, indexed by id, with columns for its parameters and its further metrics.

    `attrs` holds the report's `status`, `headline` and `testbed`.
    """
    columns = {"id": "string", "kind": "string", "op": "string", **_JUDGEMENT, **_READINGS, "change": "float64"}
    frame = _frame(report.cases, {**columns, "reason": "string", "experimental": "bool", "finding": "string"})
    standings = [case.standing for case in report.cases]
    frame["rival"] = pd.Series([standing and standing.rival for standing in standings], dtype="string")
    frame["rival_ratio"] = pd.Series([standing and standing.ratio for standing in standings], dtype="float64")
    frame["efficiency"] = pd.Series([c.roofline and c.roofline.efficiency for c in report.cases], dtype="float64")
    changes = [{change.name: change for change in case.metrics} for case in report.cases]
    metrics = {
        f"{name}.{field}": pd.Series([getattr(own.get(name), field, None) for own in changes], dtype=dtype)
        for name in dict.fromkeys(name for own in changes for name in own)
        for field, dtype in {"base": "float64", "value": "float64", "change": "float64", "verdict": "string"}.items()
    }
    frame = pd.concat([frame, _params([case.params for case in report.cases]), pd.DataFrame(metrics)], axis=1)
    frame = frame.set_index("id")
    frame.attrs = {"status": report.status, "headline": report.headline, "testbed": report.testbed}
    return frame


def history_frame(points: Sequence[CasePoint]) -> pd.DataFrame:
    """A row for each run, indexed by date, with a column `rival.<name>` for each rival."""
    columns = {"date": "datetime64[us, UTC]", "run_id": "int64", "commit": "string", **_JUDGEMENT, **_READINGS}
    frame = _frame(points, {**columns, "max_abs_err": "float64", "environment_changes": "object"})
    for rival in sorted({rival for point in points for rival in point.rivals}):
        frame[f"rival.{rival}"] = pd.Series([point.rivals.get(rival) for point in points], dtype="float64")
    return frame.set_index("date")


def readings_frame(readings: Sequence[Reading]) -> pd.DataFrame:
    """A row for each reading. The subject's has no `rival`, and a time has the `metric` "time"."""
    columns = {"case": "string", "op": "string", "rival": "string", "metric": "string", "unit": "string"}
    frame = _frame(readings, {**columns, "value": "float64"}).fillna({"metric": "time"})
    return pd.concat([frame, _params([reading.params for reading in readings])], axis=1)


def scores_frame(card: Scorecard) -> pd.DataFrame:
    """A row for each mean. The overall ones have no `op`; `against` is `base`, `fastest rival` or `rival.<name>`."""
    rows = [
        (scores.op, against, mean.speedup, mean.cases, mean.worst.speedup, mean.worst.case)
        for scores in (card.overall, *card.ops)
        for against, mean in [
            ("base", scores.against_base),
            ("fastest rival", scores.fastest_rival),
            *((f"rival.{name}", mean) for name, mean in scores.rivals.items()),
        ]
        if mean
    ]
    types = {"op": "string", "against": "string", "speedup": "float64", "cases": "int64"}
    types |= {"worst": "float64", "worst_case": "string"}
    return pd.DataFrame(rows, columns=list(types)).astype(types)


def _params(params: Sequence[Mapping[str, Scalar]]) -> pd.DataFrame:
    """A column `param.<name>` for each parameter, of the type that its values share."""
    names = dict.fromkeys(name for own in params for name in own)
    columns = {f"param.{name}": pd.Series([own.get(name) for own in params], dtype=object) for name in names}
    return pd.DataFrame({name: column.convert_dtypes() for name, column in columns.items()})


def _frame(rows: Sequence[BaseModel], columns: dict[str, str]) -> pd.DataFrame:
    return pd.DataFrame(
        {name: pd.Series([getattr(row, name) for row in rows], dtype=dtype) for name, dtype in columns.items()}
    )
