"""The ceilings that `nightbench calibrate` measured, kept on this machine for each testbed and sent with its runs."""

import os
from pathlib import Path
from urllib.parse import quote

from pydantic import ValidationError

from nightbench_runners.errors import RunError
from nightbench_schemas.ceilings import Ceilings


def ceilings_file(testbed: str) -> Path:
    state = Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local" / "state")
    return state / "nightbench" / "ceilings-v1" / f"{quote(testbed, safe='')[:240]}.json"


def save_ceilings(testbed: str, ceilings: Ceilings) -> Path:
    file = ceilings_file(testbed)
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = file.with_suffix(f".{os.getpid()}")
    draft.write_text(ceilings.model_dump_json(indent=1))
    return draft.replace(file)


def load_ceilings(testbed: str) -> Ceilings | None:
    file = ceilings_file(testbed)
    try:
        return Ceilings.model_validate_json(file.read_bytes())
    except OSError:
        return None
    except ValidationError:
        raise RunError(f"{file} holds no ceilings; delete it, or run `nightbench calibrate` again") from None
