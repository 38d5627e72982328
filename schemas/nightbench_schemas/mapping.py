"""How to read a table that no reader knows, and what a known file leaves unsaid."""

from fnmatch import fnmatchcase
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, model_validator

from nightbench_schemas.base import Name, StrictModel

Names = Annotated[list[Name], BeforeValidator(lambda value: [value] if isinstance(value, str) else value)]


class ColumnMapping(StrictModel):
    """One `[[tables]]` entry of `nightbench.toml`."""

    files: Name = "*"
    """A pattern for the path or the name of the files that it is about."""
    op: Name | None = None
    """The column that names the op, or the op itself; by default the file's name."""
    params: Names = []
    """The columns that tell one case of an op from another."""
    time: Name | None = None
    """The column of times."""
    value: Name | None = None
    """The column of values, where they need not be times."""
    metric: Name | None = None
    """The column that says what each `value` is."""
    implementation: Name | None = None
    """The column that says who was measured."""
    implementations: Names = []
    """The columns of values, where each implementation has its own."""
    unit: Name | None = None
    """The unit of `time`, `value` or `implementations`, or the column that holds it."""
    better: Literal["lower", "higher"] | None = None
    """The direction of values whose unit and format do not tell."""
    lower: Names = []
    """Further columns, metrics or cases in which less is better."""
    higher: Names = []
    units: dict[Name, Name] = {}
    """The units of the columns in `lower` and `higher`."""
    gpu: Names = []
    """The columns that name the card."""
    date: Name | None = None
    commit: Name | None = None
    decimal: Literal[".", ","] | None = None
    """The decimal mark, where the file's numbers do not show it."""

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        if sum(map(bool, (self.time, self.value, self.implementations))) > 1:
            raise ValueError("give only one of `time`, `value` and `implementations`")
        if self.implementation and self.implementations:
            raise ValueError("give only one of `implementation` and `implementations`")
        if self.metric and not self.value:
            raise ValueError("`metric` goes with `value`")
        if both := set(self.lower) & set(self.higher):
            raise ValueError(f"{min(both)} is in both `lower` and `higher`")
        return self

    @property
    def value_columns(self) -> list[str]:
        """The columns that hold measurements. With none, the mapping only adds to what a known format says."""
        main = [*filter(None, (self.time, self.value)), *self.implementations]
        further = [*self.lower, *self.higher] if (self.time or self.params) and not self.metric else []
        return list(dict.fromkeys([*main, *further]))

    @property
    def columns(self) -> list[str]:
        """The columns that a table must have."""
        single = filter(None, (self.metric, self.implementation, self.date, self.commit))
        return [*self.value_columns, *self.params, *self.gpu, *single]

    def is_about(self, path: str) -> bool:
        """Folders count as far as both have them, since a path starts at whichever folder was uploaded."""
        parts = zip(reversed(path.split("/")), reversed(self.files.removeprefix("./").split("/")), strict=False)
        return fnmatchcase(path, self.files) or all(fnmatchcase(name, pattern) for name, pattern in parts)
