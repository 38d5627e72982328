"""The scorecard: geometric-mean speed against rivals and against the past."""

from fastapi import APIRouter, Response

from nightbench_service.api.dependencies import ReadProject
from nightbench_service.api.scorecards import WantedScores
from nightbench_service.reporting.scorecards import make_scorecard
from nightbench_web.charts.scores import index_chart, rivals_chart
from nightbench_web.exports import ExportTable
from nightbench_web.latest import all_histories
from nightbench_web.view import ViewDep

router = APIRouter()


def _columns(*means: str) -> str:
    fields = ("speedup", "cases", "worst.speedup", "worst.case", "best.speedup", "best.case")
    return " ".join(f"{mean}.{field}" for mean in means for field in fields)


@router.get("/{p}/scorecard")
def scorecard_page(view: ViewDep, project: ReadProject, wanted: WantedScores) -> Response:
    if not (testbeds := all_histories(view.service, project)):
        return view.render("scorecard.html", project, card=None, wanted=wanted)
    card, url = make_scorecard(view.service, project, wanted), view.addresses(project)
    rivals = [
        {"op": scores.op, "rival": rival, "mean": mean}
        for scores in (card.overall, *card.ops)
        for rival, mean in scores.rivals.items()
    ]
    tables = {
        "ops": ExportTable(card.ops, f"op cases index {_columns('against_base', 'fastest_rival')}"),
        "rivals": ExportTable(rivals, f"op rival {_columns('mean')}"),
        "history": ExportTable(card.history, f"run_id date commit index {_columns('step')} rival_index"),
    }
    return view.render(
        "scorecard.html",
        project,
        tables=tables,
        card=card,
        wanted=wanted,
        testbeds=[testbed.name for testbed in testbeds if testbed.branch == card.branch and not wanted.head],
        chart=index_chart(card, url),
        rivals_chart=rivals_chart(card, url),
    )
