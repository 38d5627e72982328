"""A report in the form in which it is made, stored and sent."""

import io
from dataclasses import dataclass, field, replace
from typing import Self

from nightbench_schemas.report import Report
from nightbench_verdicts.case_list import CaseList


@dataclass(frozen=True)
class CompactReport:
    overview: Report
    """All but the cases."""
    cases: CaseList = field(default_factory=CaseList)

    @classmethod
    def of(cls, report: Report) -> "CompactReport":
        return CompactReport(report.model_copy(update={"cases": []}), CaseList.of(report.cases))

    def with_cases(self, cases: CaseList) -> Self:
        return replace(self, cases=cases)

    def whole(self) -> Report:
        """The report with an object for each case, which takes ten times the memory."""
        return self.overview.model_copy(update={"cases": list(self.cases)})

    def to_json(self) -> bytes:
        """The JSON of `whole()`."""
        text = io.BytesIO()
        text.write(Report.__pydantic_serializer__.to_json(self.overview, exclude={"cases"}).removesuffix(b"}"))
        text.write(b',"cases":[')
        text.writelines(self.cases.json_pieces())
        text.write(b"]}")
        return text.getvalue()
