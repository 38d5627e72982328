"""What the engine remembers of a testbed's runs. Its size depends on the suite, and not on the number of runs."""

from dataclasses import dataclass, field
from itertools import chain

from nightbench_schemas import codec
from nightbench_schemas.base import Model
from nightbench_schemas.ceilings import Ceilings
from nightbench_schemas.errors import NightbenchError
from nightbench_verdicts.differences.properties import ChangeLog
from nightbench_verdicts.differences.versions import Versions
from nightbench_verdicts.environment import Facts
from nightbench_verdicts.findings.tracked import Tracked
from nightbench_verdicts.ledger import Ledger
from nightbench_verdicts.runlog import Entry
from nightbench_verdicts.timing.record import Record
from nightbench_verdicts.timing.series import Series

_MAGIC = b"NBS4"


class StateError(NightbenchError):
    """A stored state cannot be read. Replaying the runs makes it again."""


class Notes(Model):
    """All that is not a table."""

    subject: str | None = None
    serials: int = 0
    """How many cases have been given a serial number."""
    facts: Facts = Facts()
    first_cpu: str = ""
    """The first CPU model that a run stated."""
    ceilings: Ceilings | None = None
    """The latest that a run measured."""
    log: list[Entry] = []
    findings: list[Tracked] = []
    property_changes: ChangeLog = {}
    issued: list[str] = []
    """The ids that findings were given at the last run's commit and date."""
    records: dict[str, Record] = {}
    """How each metric's recent runs moved, and what became of their first alarms."""


@dataclass(frozen=True, eq=False)
class State:
    """`State()` is the empty history."""

    notes: Notes = field(default_factory=Notes)
    ledger: Ledger = field(default_factory=Ledger)
    series: Series = field(default_factory=Series)
    before_shift: Series = field(default_factory=Series)
    """The series as they were before a recent shift, in case it passes. Their `seen` is the shift's run."""
    versions: Versions = field(default_factory=Versions)

    @property
    def runs(self) -> int:
        return self.notes.log[-1].ref.number if self.notes.log else 0

    def __eq__(self, other: object) -> bool:
        return isinstance(other, State) and self.to_bytes() == other.to_bytes()

    def to_bytes(self) -> bytes:
        tables = self.ledger, self.series, self.before_shift, self.versions
        layouts, arrays = zip(*(table.encode() for table in tables), strict=True)
        header = {"notes": self.notes.model_dump_json(), "tables": layouts}
        return codec.encode_compressed(_MAGIC, header, chain(*arrays), level=1)

    @classmethod
    def from_bytes(cls, data: bytes) -> "State":
        try:
            decoder = codec.Decoder(codec.decompress(_MAGIC, data))
            ledger, series, before_shift, versions = decoder.header["tables"]
            return cls(
                Notes.model_validate_json(decoder.header["notes"]),
                Ledger.decode(ledger, decoder).settle(),
                Series.decode(series, decoder),
                Series.decode(before_shift, decoder),
                Versions.decode(versions, decoder).settle(),
            )
        except codec.VersionError as error:
            raise StateError("the stored verdict state is not in this version's format") from error
        except (codec.CodecError, KeyError, ValueError) as error:
            raise StateError(f"the stored verdict state is damaged: {error}") from error
