"""What each process of `nightbench serve` runs."""

import gc
import sys

from fastapi import FastAPI

from nightbench_service.history.heap import share_one_heap
from nightbench_web.app import create_app

# Reading or judging a night makes about this many containers, which live until it ends and hold no cycles.
_OBJECTS_BETWEEN_COLLECTIONS = 50_000
# A page waits for the interpreter after each of its queries; by default for 5 ms, while an upload is being read.
_SWITCH_SECONDS = 0.0005


def start() -> FastAPI:
    """Tunes the interpreter and creates the application. A program that embeds it calls `create_app` instead."""
    share_one_heap()
    sys.setswitchinterval(_SWITCH_SECONDS)
    app = create_app()
    # What the imports made lives for ever, and looking through it again would take a tenth of each upload.
    gc.collect()
    gc.freeze()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    return app
