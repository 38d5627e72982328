"""What has been said of each finding, so that nothing is said twice."""

from collections.abc import Collection, Sequence

from sqlalchemy import Connection, delete, insert, select, update

from nightbench_schemas.api import TrackedFinding
from nightbench_schemas.notifications import Event
from nightbench_service.db.rows import all_rows, first_row
from nightbench_service.db.tables import AnnouncementRow
from nightbench_service.notifications.addresses import addresses_of
from nightbench_service.notifications.delivery import post
from nightbench_service.notifications.notices import Item, item_about, notice_of
from nightbench_service.projects import StoredProject


class AnnouncementLog:
    """The news of one testbed and branch, within a transaction that holds the project's lock.

    Recording an event and putting its messages in the outbox are one transaction, which is what makes it once.
    """

    def __init__(self, connection: Connection, project: StoredProject, testbed: str, branch: str) -> None:
        self._connection, self._project, self._testbed, self._branch = connection, project, testbed, branch
        self._items: list[Item] = []

    def events(self, finding: TrackedFinding) -> list[Event]:
        row = self._row(finding)
        return list(row.events) if row else []

    def tell(self, event: Event, finding: TrackedFinding, details: Sequence[str] | None = None) -> bool:
        """False if it has been told. What happens while a finding is muted is never told, not even afterwards."""
        if event in self.events(finding):
            return False
        self.record(event, finding)
        if finding.muted_until is None:
            self._items.append(item_about(event, finding, details))
        return True

    def record(self, event: Event, finding: TrackedFinding) -> None:
        if row := self._row(finding):
            self._change(finding.id, events=list(dict.fromkeys([*row.events, event])))
            return
        place = {"project_id": self._project.id, "testbed": self._testbed, "branch": self._branch}
        about = {"finding_id": finding.id, "kind": finding.kind, "cases": finding.cases, "run_id": finding.last_run_id}
        self._connection.execute(insert(AnnouncementRow).values(**place, **about, events=[event]))

    def seen(self, finding: TrackedFinding) -> None:
        self._change(finding.id, run_id=finding.last_run_id, cases=finding.cases)

    def seen_on(self, runs: Collection[int], kind: str) -> Sequence[AnnouncementRow]:
        """The entries of this kind whose findings were last seen open on one of these runs."""
        query = select(AnnouncementRow).where(
            AnnouncementRow.project_id == self._project.id, AnnouncementRow.kind == kind
        )
        return all_rows(self._connection, query.where(AnnouncementRow.run_id.in_(runs)))

    def hand_over(self, entry: AnnouncementRow, finding: TrackedFinding) -> None:
        """What was said under the entry's id now stands for this finding."""
        self._connection.execute(
            delete(AnnouncementRow).where(
                AnnouncementRow.project_id == self._project.id, AnnouncementRow.finding_id == entry.finding_id
            )
        )
        for event in entry.events:
            self.record(event, finding)

    def send(self) -> None:
        """One message for each address, with all that it asked for."""
        for address in addresses_of(self._connection, self._project, self._branch):
            if items := [item for item in self._items if item.event in address.events]:
                post(self._connection, address, notice_of(self._project.name, self._testbed, self._branch, items))

    def _row(self, finding: TrackedFinding) -> AnnouncementRow | None:
        query = select(AnnouncementRow).where(
            AnnouncementRow.project_id == self._project.id, AnnouncementRow.finding_id == finding.id
        )
        return first_row(self._connection, query)

    def _change(self, finding_id: str, **values: object) -> None:
        this = update(AnnouncementRow).where(
            AnnouncementRow.project_id == self._project.id, AnnouncementRow.finding_id == finding_id
        )
        self._connection.execute(this.values(**values))
