"""Checks the values of `<implementation>_kernels`, which are JSON and so cannot be shortened like other text."""

from nightbench_schemas.kernels import parse_kernels
from nightbench_snapshots.parsing.text import escaped, one_line, quoted


class KernelListChecker:
    """Reads the lists of one file, and warns once of all that are malformed."""

    def __init__(self) -> None:
        self._example = ""
        self._malformed = 0

    def check(self, name: str, value: str) -> str | None:
        """The value to keep, or None if it is no list of kernels."""
        text = escaped(value)
        try:
            parse_kernels(text)
        except ValueError as error:
            self._malformed += 1
            self._example = self._example or f"{quoted(name)} is not a JSON list of kernels ({one_line(str(error))})"
            return None
        return text

    def warnings(self) -> list[str]:
        more = f", with {self._malformed - 1:,} more" if self._malformed > 1 else ""
        return [f"{self._example} and was kept as an ordinary property{more}"] if self._malformed else []
