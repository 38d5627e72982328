"""The typed Python client of the REST API."""

from __future__ import annotations

import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar
from urllib.parse import quote

from pydantic import BaseModel, ValidationError

from nightbench.transport import ServiceError, Transport
from nightbench_schemas import api
from nightbench_schemas.deletions import Deletion
from nightbench_schemas.digest import Digest
from nightbench_schemas.meta import Commit, RunFields
from nightbench_schemas.notifications import Address, AddressKind, Event
from nightbench_schemas.readings import Reading
from nightbench_schemas.report import CaseReport, Report, Status, Verdict
from nightbench_schemas.scorecard import Scorecard
from nightbench_schemas.signoff import SignOff
from nightbench_schemas.triage import Alias, FindingDecision, RunDecision, Triage

if TYPE_CHECKING:
    from pandas import DataFrame

    from nightbench_snapshots.files import SnapshotFile

__all__ = ["Client", "ServiceError", "route"]

M = TypeVar("M", bound=BaseModel)

PAGE_SIZE = 100
COMMITS_A_REQUEST = 10_000
POLL_SECONDS = 5.0


def route(*segments: object) -> str:
    """Joins segments into an API path, percent-encoding each one."""
    quoted = (quote(str(segment), safe="") for segment in segments)
    return "".join(f"/{part.replace('.', '%2E') if part in ('.', '..') else part}" for part in quoted)


class Client(Transport):
    """The service's resources as models. Lists are iterators, newest first, that fetch a page when they reach it."""

    def fetch(self, model: type[M], method: str, path: str, **options: Any) -> M:
        """`request`, with the answer read as a `model`."""
        response = self.request(method, path, **options)
        try:
            return model.model_validate_json(response.content)
        except ValidationError as error:
            message = f"{self.url} did not answer {path} as a Nightbench service does: {error.errors()[0]['msg']}"
            raise ServiceError(message, response.status_code) from error

    def pages(self, model: type[M], path: str, **filters: Any) -> Iterator[M]:
        """Every item of a list."""
        params = {name: value.isoformat() if isinstance(value, datetime) else value for name, value in filters.items()}
        cursor = None
        while True:
            query = {"limit": PAGE_SIZE, **params, "cursor": cursor}
            page = self.fetch(api.Page[model], "GET", path, params=query)  # type: ignore[valid-type]
            yield from page.items
            if not (cursor := page.next):
                return

    def projects(self) -> Iterator[api.Project]:
        return self.pages(api.Project, "/projects")

    def project(self, project: str) -> api.Project:
        return self.fetch(api.Project, "GET", route("projects", project))

    def create_project(
        self, project: str, *, private: bool = False, settings: dict[str, Any] | None = None
    ) -> api.Project:
        body = {"name": project, "private": private, "settings": settings}
        return self.fetch(api.Project, "POST", "/projects", json=body)

    def change_project(
        self, project: str, *, private: bool | None = None, settings: dict[str, Any] | None = None
    ) -> api.Project:
        """`settings` is merged into the project's; None as a value restores that setting's default."""
        body = {"private": private, "settings": settings}
        return self.fetch(api.Project, "PATCH", route("projects", project), json=body)

    def upload(
        self,
        project: str,
        files: str | Path | Iterable[SnapshotFile],
        fields: RunFields | None = None,
        *,
        imported: bool = False,
    ) -> api.UploadReceipt:
        """Stores a snapshot folder or its files. Safe to repeat. It asks neither git nor the CI variables."""
        left_out: list[str] = []
        if isinstance(files, str | Path):
            from nightbench_snapshots.files import collect

            files = collect(Path(files), left_out=left_out.append)
        names = set(api.UploadFields.model_fields)
        data = fields.model_dump(mode="json", exclude_none=True, include=names) if fields else {}
        if imported:
            data["imported"] = True
        parts = [("files", (file.name, file.data, "application/octet-stream")) for file in files]
        path = route("projects", project, "runs")
        receipt = self.fetch(api.UploadReceipt, "POST", path, data=data, files=parts, repeatable=True)
        receipt.warnings += left_out
        return receipt

    def add_commits(
        self,
        project: str,
        commits: Sequence[Commit],
        *,
        head: str | None = None,
        date: datetime | None = None,
        replace: bool = False,
        notify: Callable[[str], None] | None = None,
    ) -> int:
        """Stores ancestry that has no results, and returns how many commits were new. `replace` mends the graph.

        `notify` is told if this creates the project.
        """
        path = route("projects", project, "commits")
        added = 0
        for start in range(0, len(commits), COMMITS_A_REQUEST):
            body = api.CommitList(commits=list(commits[start : start + COMMITS_A_REQUEST]), head=head, date=date)
            # An older service refuses a field that it does not know.
            fields = body.model_dump(mode="json", exclude_none=True, exclude={"replace"})
            fields |= {"replace": True} if replace else {}
            receipt = self.fetch(api.CommitReceipt, "POST", path, json=fields, repeatable=True)
            added += receipt.added
            if receipt.notice and notify:
                notify(receipt.notice)
        return added

    def commit(self, project: str, sha: str) -> Commit:
        return self.fetch(Commit, "GET", route("projects", project, "commits", sha))

    def gate(
        self, project: str, commit: str, *, testbeds: Sequence[str] = (), pr: int | None = None, wait: float = 0
    ) -> api.Gate:
        """The worst status over testbeds; `testbeds` must be among them. Waits up to `wait` seconds for results."""
        path = route("projects", project, "commits", commit, "gate")
        deadline = time.monotonic() + wait
        pause = 0.25
        while True:
            try:
                gate = self.fetch(api.Gate, "GET", path, params={"testbed": list(testbeds), "pr": pr})
                if not gate.pending or time.monotonic() >= deadline:
                    return gate
            except ServiceError as error:
                if not error.transient or time.monotonic() >= deadline:
                    raise
            time.sleep(max(min(pause, deadline - time.monotonic()), 0))
            pause = min(pause * 2, POLL_SECONDS)

    def runs(
        self,
        project: str,
        *,
        testbed: str | None = None,
        branch: str | None = None,
        pr: int | None = None,
        commit: str | None = None,
        status: Status | None = None,
        since: datetime | None = None,
        until: datetime | None = None,
    ) -> Iterator[api.Run]:
        path = route("projects", project, "runs")
        return self.pages(
            api.Run, path, testbed=testbed, branch=branch, pr=pr, commit=commit, status=status, since=since, until=until
        )

    def run(self, run: int) -> api.RunDetail:
        return self.fetch(api.RunDetail, "GET", route("runs", run))

    def change_run(self, run: int, *, date: datetime) -> api.RunDetail:
        """Repairs a run's date."""
        return self.fetch(api.RunDetail, "PATCH", route("runs", run), json=_body(api.RunChange(date=date)))

    def report(self, run: int, *, verdicts: Sequence[Verdict] = (), metric: str | None = None) -> Report:
        """A run against its history, with every case or only those that have one of `verdicts`."""
        return self.fetch(
            Report, "GET", route("runs", run, "report"), params={"verdict": list(verdicts), "metric": metric}
        )

    def case(self, run: int, case: str) -> api.CaseDetail:
        return self.fetch(api.CaseDetail, "GET", route("runs", run, "case"), params={"case": case})

    def download(self, run: int, file: api.StoredFile) -> bytes:
        """One of the original files that `run(...).files` lists."""
        return self.request("GET", route("runs", run, "files", file.upload, *file.name.split("/"))).content

    def cases(self, project: str, *, testbed: str | None = None, branch: str | None = None) -> Iterator[CaseReport]:
        """The cases of the latest run."""
        return self.pages(CaseReport, route("projects", project, "cases"), testbed=testbed, branch=branch)

    def compare(
        self,
        project: str,
        base: str,
        head: str,
        *,
        testbed: str | None = None,
        base_testbed: str | None = None,
        metric: str | None = None,
    ) -> Report:
        """Two commits, branches or runs (`run:17`). With a `metric`, the cases that have it, in that metric."""
        path = route("projects", project, "compare", f"{base}...{head}")
        return self.fetch(
            Report, "GET", path, params={"testbed": testbed, "base_testbed": base_testbed, "metric": metric}
        )

    def comparison(
        self,
        project: str,
        base: str,
        head: str,
        *,
        testbed: str | None = None,
        base_testbed: str | None = None,
        metric: str | None = None,
    ) -> DataFrame:
        """`compare`, with a row for each case."""
        from nightbench.frames import cases_frame

        return cases_frame(self.compare(project, base, head, testbed=testbed, base_testbed=base_testbed, metric=metric))

    def history(
        self,
        project: str,
        case: str,
        *,
        testbed: str | None = None,
        branch: str | None = None,
        last: int | None = None,
        metric: str | None = None,
    ) -> DataFrame:
        """A case with a row for each run, or for the `last` few, oldest first."""
        from nightbench.frames import history_frame

        path = route("projects", project, "history")
        points = self.pages(api.CasePoint, path, case=case, testbed=testbed, branch=branch, metric=metric)
        return history_frame(list(islice(points, last))[::-1])

    def readings(self, run: int, *, op: str | None = None, metric: str | None = None) -> DataFrame:
        """A row for each case, implementation and metric of a run, with a column for each parameter."""
        from nightbench.frames import readings_frame

        return readings_frame(
            list(self.pages(Reading, route("runs", run, "readings"), op=op, metric=metric, limit=10_000))
        )

    def scorecard(
        self,
        project: str,
        *,
        testbed: str | None = None,
        branch: str | None = None,
        head: str | None = None,
        base: str | None = None,
        op: str | None = None,
        metric: str | None = None,
        last: int | None = None,
    ) -> Scorecard:
        """Geometric-mean speed against each rival and against `base`: by op, overall, and over the `last` runs."""
        params = {"testbed": testbed, "branch": branch, "head": head, "base": base, "op": op, "metric": metric}
        return self.fetch(Scorecard, "GET", route("projects", project, "scorecard"), params=params | {"last": last})

    def scores(self, project: str, **options: Any) -> DataFrame:
        """`scorecard`, with a row for each op and each thing that it is set against."""
        from nightbench.frames import scores_frame

        return scores_frame(self.scorecard(project, **options))

    def testbeds(self, project: str) -> Iterator[api.Testbed]:
        return self.pages(api.Testbed, route("projects", project, "testbeds"))

    def environment_changes(
        self, project: str, *, testbed: str | None = None, branch: str | None = None
    ) -> Iterator[api.EnvironmentDifference]:
        path = route("projects", project, "environment-changes")
        return self.pages(api.EnvironmentDifference, path, testbed=testbed, branch=branch)

    def findings(
        self,
        project: str,
        *,
        state: str | None = None,
        kind: str | None = None,
        testbed: str | None = None,
        branch: str | None = None,
        assignee: str | None = None,
    ) -> Iterator[api.TrackedFinding]:
        path = route("projects", project, "findings")
        return self.pages(
            api.TrackedFinding, path, state=state, kind=kind, testbed=testbed, branch=branch, assignee=assignee
        )

    def my_findings(self) -> Iterator[api.TrackedFinding]:
        """The open findings that are assigned to the token's holder, in every project."""
        return self.pages(api.TrackedFinding, "/findings/mine")

    def finding(self, project: str, finding: str) -> api.TrackedFinding:
        return self.fetch(api.TrackedFinding, "GET", route("projects", project, "findings", finding))

    def assign(self, project: str, finding: str, assignee: str | None) -> api.TrackedFinding:
        path = route("projects", project, "findings", finding, "assignee")
        return self.fetch(api.TrackedFinding, "PUT", path, json={"assignee": assignee})

    def issue_draft(self, project: str, finding: str) -> api.IssueDraft:
        return self.fetch(api.IssueDraft, "GET", route("projects", project, "findings", finding, "issue"))

    def triage_finding(self, project: str, finding: str, decision: FindingDecision) -> Triage:
        path = route("projects", project, "findings", finding, "triage")
        return self.fetch(Triage, "POST", path, json=_body(decision))

    def triage_run(self, run: int, decision: RunDecision) -> Triage:
        return self.fetch(Triage, "POST", route("runs", run, "triage"), json=_body(decision))

    def alias(self, project: str, old: str, new: str, *, testbed: str | None = None, note: str = "") -> Triage:
        """Continues the history of the case `old` under the id `new`."""
        body = _body(Alias(old=old, new=new, testbed=testbed, note=note))
        return self.fetch(Triage, "POST", route("projects", project, "aliases"), json=body)

    def decisions(self, project: str) -> Iterator[Triage]:
        return self.pages(Triage, route("projects", project, "triage"))

    def undo(self, project: str, decision: int) -> None:
        self.request("DELETE", route("projects", project, "triage", decision))

    def sign_off(self, project: str, commit: str, *, since: str | None = None, tree: str | None = None) -> SignOff:
        """`since` is the last release's commit. `tree` is for a commit that no upload has described."""
        path = route("projects", project, "signoff", commit)
        return self.fetch(SignOff, "GET", path, params={"since": since, "tree": tree})

    def digest(
        self, project: str, *, since: datetime | None = None, until: datetime | None = None, branch: str | None = None
    ) -> Digest:
        """By default, of the last day."""
        window = {"since": since and since.isoformat(), "until": until and until.isoformat()}
        return self.fetch(Digest, "GET", route("projects", project, "digest"), params={**window, "branch": branch})

    def addresses(self, project: str) -> Iterator[Address]:
        return self.pages(Address, route("projects", project, "addresses"))

    def add_address(
        self, project: str, kind: AddressKind, address: str, *, events: Sequence[Event] = (), branch: str | None = None
    ) -> Address:
        """Adds an address to notify. By default it gets every event on the default branch."""
        body = {"kind": kind, "address": address, "branch": branch, **({"events": list(events)} if events else {})}
        return self.fetch(Address, "POST", route("projects", project, "addresses"), json=body)

    def try_address(self, project: str, address: int) -> None:
        """Queues a test message."""
        self.request("POST", route("projects", project, "addresses", address, "test"))

    def remove_address(self, project: str, address: int) -> None:
        self.request("DELETE", route("projects", project, "addresses", address))

    def delete_run(self, run: int) -> None:
        """Like the three that follow, it deletes for good and asks nobody."""
        self._delete(route("runs", run))

    def delete_file(self, run: int, file: api.StoredFile) -> None:
        """One of the original files that `run(...).files` lists, with all that was read from it."""
        self._delete(route("runs", run, "files", file.upload, *file.name.split("/")))

    def delete_branch(self, project: str, branch: str, *, testbed: str | None = None) -> None:
        """A branch's runs, but not those of pull requests."""
        self._delete(route("projects", project, "runs"), branch=branch, testbed=testbed)

    def delete_project(self, project: str) -> None:
        self._delete(route("projects", project))

    def deletions(self, project: str | None = None) -> Iterator[Deletion]:
        """The record of one project, or of the whole service."""
        return self.pages(Deletion, "/deletions" if project is None else route("projects", project, "deletions"))

    def _delete(self, path: str, **params: str | None) -> None:
        """Not repeated: after a lost answer, a second try would take what has arrived since."""
        self.request("DELETE", path, params=params, repeatable=False)


def _body(model: BaseModel) -> dict[str, Any]:
    return model.model_dump(mode="json", exclude_none=True)
