"""Which machine code a launch ran.

Modules give code by name, launches give a function's handle, and activity records give a name and launch settings.
The specialisations of one source share a name, so a name alone settles it only while it has one code.
"""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field

from nightbench_runners.measured.cubin import short_hash

Key = tuple[str, tuple[int, ...], tuple[int, ...]]
"""A kernel's mangled name, its grid and its block."""


@dataclass
class FunctionTable:
    _codes: dict[str, list[str]] = field(default_factory=lambda: defaultdict(list))
    """By name, the newest last."""
    _unclaimed: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))
    """By name, the codes that no function is known to have."""
    _functions: dict[tuple[int, str], str] = field(default_factory=dict)
    _earlier: dict[Key, set[int]] = field(default_factory=dict)
    _current: dict[Key, set[int]] = field(default_factory=dict)

    def loaded(self, codes: Mapping[str, str]) -> bool:
        """Takes a module's code by name. Returns whether it gives other code to a name that is in use."""
        for name, code in codes.items():
            self._codes[name].append(code)
            self._unclaimed[name].add(code)
        return any(len(set(self._codes[name])) > 1 for name in codes)

    def looked_up(self, function: int, name: str) -> None:
        """A compiler looks a function up straight after it loads the module, so the newest code is the function's."""
        if self._unclaimed[name]:
            self._claim(function, name, self._codes[name][-1])

    def launched(self, function: int, key: Key) -> None:
        name = key[0]
        if (function, name) not in self._functions and len(self._unclaimed[name]) == 1:
            self._claim(function, name, next(iter(self._unclaimed[name])))
        self._current.setdefault(key, set()).add(function)

    def start_call(self) -> None:
        """Launches from here on replace earlier ones. Those stay known, since a graph replays them unannounced."""
        self._earlier |= self._current
        self._current = {}

    def functions(self, key: Key) -> set[int]:
        return self._current.get(key) or self._earlier.get(key, set())

    def code(self, key: Key) -> str | None:
        """None where it would be a guess. Functions that one call launches alike get one hash together."""
        name = key[0]
        found = set(self._codes[name])
        if len(found) > 1:
            found = {self._functions.get((function, name), "") for function in self.functions(key)}
        if not found or "" in found:
            return None
        return found.pop() if len(found) == 1 else short_hash("".join(sorted(found)).encode())

    def _claim(self, function: int, name: str, code: str) -> None:
        self._functions[function, name] = code
        self._unclaimed[name].discard(code)
