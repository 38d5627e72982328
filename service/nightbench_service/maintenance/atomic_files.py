"""Writing a file or a folder so that it appears whole, or not at all."""

import os
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from nightbench_schemas.errors import NightbenchError


@contextmanager
def atomic_path(target: Path) -> Iterator[Path]:
    """A path to write to, which takes the place of `target`, a file or an empty folder, when the block ends."""
    final = target.resolve()
    try:
        final.parent.mkdir(parents=True, exist_ok=True)
        scratch = Path(tempfile.mkdtemp(prefix=f".{final.name}.", suffix=".draft", dir=final.parent))
        try:
            yield scratch / final.name
            _sync(scratch / final.name)
            (scratch / final.name).replace(final)
            _sync(final.parent)
        finally:
            shutil.rmtree(scratch)
    except OSError as error:
        raise NightbenchError(f"{target}: cannot be written: {error.strerror or error}") from None


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
