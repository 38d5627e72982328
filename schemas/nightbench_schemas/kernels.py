"""The kernels that one call launches, as the property `<implementation>_kernels` lists them."""

from collections.abc import Sequence
from functools import cache
from typing import Annotated

from pydantic import AfterValidator, ConfigDict, Field, TypeAdapter, ValidationError

from nightbench_schemas.base import Model


def _printable(text: str) -> str:
    """JSON's escapes can spell characters that neither XML nor PostgreSQL can hold."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)


_Printable = Annotated[str, AfterValidator(_printable)]
_Count = Annotated[int, Field(ge=0, lt=2**63)]
_Dimensions = Annotated[tuple[_Count, ...], Field(min_length=1, max_length=3)]


class Kernel(Model):
    """One distinct launch of a call. What could not be read is None."""

    model_config = ConfigDict(frozen=True, allow_inf_nan=False)

    name: _Printable = ""
    """Specialisations of one source can share it."""
    code: _Printable | None = None
    """A hash of the machine code."""
    grid: _Dimensions | None = None
    block: _Dimensions | None = None
    shared_bytes: _Count | None = None
    """Shared memory a block."""
    registers: _Count | None = None
    """Registers a thread."""
    local_bytes: _Count | None = None
    """Local memory a thread, which is where registers spill."""
    calls: Annotated[float, Field(ge=0)] | None = None
    """How many times one call launches it; a mean, if that varies."""
    ms: Annotated[float, Field(ge=0)] | None = None
    """The time of those launches together."""


class KernelPair(Model):
    """A kernel of a call beside its counterpart in the base. One that was added or is gone has none."""

    name: str
    """Without namespaces and arguments."""
    launch: int | None = None
    """Its number among the launches of that name, if there are several."""
    before: Kernel | None = None
    after: Kernel | None = None
    changed: list[str] = []
    """The fields that differ, apart from `ms`; `name` for one without a counterpart."""

    @property
    def label(self) -> str:
        return self.name if self.launch is None else f"{self.name} (launch {self.launch})"


def shares_of_time(kernels: Sequence[Kernel | None]) -> list[float | None]:
    """Each one's part of the time that they take together."""
    times = [kernel.ms if kernel else None for kernel in kernels]
    total = sum(filter(None, times))
    return [time / total if time is not None and total else None for time in times]


@cache
def _kernels() -> TypeAdapter[list[Kernel]]:
    return TypeAdapter(list[Kernel])


def parse_kernels(text: str) -> list[Kernel]:
    """The kernels in a property's value. Raises `ValueError`, with the first fault, if it is no list of them."""
    try:
        return _kernels().validate_json(text)
    except ValidationError as error:
        fault = error.errors(include_url=False)[0]
        place = ".".join(map(str, fault["loc"]))
        raise ValueError(f"{place}: {fault['msg']}" if place else fault["msg"]) from None
