"""What the runner asks of one pytest process."""

import json
import zlib
from dataclasses import asdict, dataclass, field
from functools import cached_property
from pathlib import Path

DEFAULT_SUBJECT = "subject"
DEFAULT_TIER = "nightly"
TIERS = ("smoke", DEFAULT_TIER, "experimental")


@dataclass(frozen=True)
class Selection:
    """Which cases run. A case must pass every filter that is set."""

    cases: list[str] | None = None
    tiers: list[str] | None = None
    shards: list[tuple[int, int]] = field(default_factory=list)
    """(index from 0, count); each pair divides further what the pair before it leaves."""

    def wants(self, case: str, tier: str) -> bool:
        return (self.cases is None or case in self._named) and (self.tiers is None or tier in self.tiers)

    @cached_property
    def _named(self) -> frozenset[str]:
        """A report's `case @implementation` is measured by running the case."""
        return frozenset(name for case in self.cases or () for name in (case, case.rpartition(" @")[0] or case))

    def owns(self, key: str) -> bool:
        """Whether the case is in this shard. Hashing keeps it on one card, whatever cases are added around it."""
        rest = zlib.crc32(key.encode(errors="replace"))
        for index, count in self.shards:
            rest, remainder = divmod(rest, count)
            if remainder != index:
                return False
        return True


@dataclass(frozen=True)
class Plan:
    """The settings of one pytest process. The defaults are those of a pytest run that a person starts."""

    journal: str | None = None
    benchmarks: bool = False
    """Whether this is the benchmark suite, rather than the correctness suite."""
    selection: Selection = field(default_factory=Selection)
    finished: list[str] = field(default_factory=list)
    """The cases and modules that an earlier process dealt with."""
    tier: str = DEFAULT_TIER
    subject: str = DEFAULT_SUBJECT
    rivals: bool = True
    machine_code: bool = True
    """Whether to listen to CUPTI for the machine code of the timed kernels."""
    accelerated: bool = False
    """Whether the run is filed under an accelerator's name, so that workloads must run on it."""
    probe: list[str] | None = None
    case_timeout: float | None = None
    foreign: list[str] = field(default_factory=list)
    """Checkouts of other revisions, from which nothing should be imported."""

    def write(self, path: Path) -> None:
        path.write_text(json.dumps(asdict(self)))

    @classmethod
    def read(cls, path: Path) -> "Plan":
        fields = json.loads(path.read_text())
        return cls(**fields | {"selection": Selection(**fields["selection"])})
