"""python -m benchmarks.service NIGHT [--lnt PATH] [--release PATH] [--only PART]... [--upload NAME]...

NIGHT is the folder of one large, real snapshot. The paths are those of LNT's `lnt` command and of an earlier release's
`nightbench`, each in an environment of its own.
"""

import argparse
import tempfile
from pathlib import Path

from benchmarks.service import deletion, growth, load, memory, pages, peer, replaying, startup, waiting
from benchmarks.service.nights import Nights


def main() -> None:
    parser = argparse.ArgumentParser(usage=__doc__)
    parser.add_argument("night", type=Path)
    parser.add_argument("--lnt", default="lnt")
    parser.add_argument("--release", type=Path)
    parser.add_argument("--upload", action="append", choices=[*memory.UPLOADS, "nights"], help="of `largest`")
    parts = {
        "peer": lambda folder: peer.beside_lnt(folder, options.lnt),
        "night": lambda folder: growth.of_night(folder, nights),
        "pages": lambda folder: pages.beside_release(folder, nights, options.release.absolute()),
        "tenfold": lambda folder: growth.with_size(folder, nights),
        "years": lambda folder: growth.with_age(folder, nights),
        "load": lambda folder: load.readers_beside_uploads(folder, nights),
        "largest": lambda folder: memory.of_uploads(folder, nights, options.upload),
        "readers": lambda folder: memory.of_readers(folder, nights),
        "replay-sqlite": lambda folder: waiting.on_sqlite(folder, nights),
        "replay-postgresql": lambda folder: waiting.on_postgres(folder, nights),
        "accept": lambda folder: replaying.accepting(folder, options.release.absolute()),
        "late": lambda folder: replaying.late_night(folder, options.release.absolute()),
        "idle": lambda folder: replaying.idling(folder, options.release.absolute()),
        "deletion": lambda folder: deletion.of_runs(folder, nights),
        "startup": startup.of_commands,
    }
    parser.add_argument("--only", action="append", choices=parts)
    options = parser.parse_args()
    if not options.release and {"pages", "accept", "late", "idle"}.intersection(options.only or parts):
        parser.error("the parts `pages`, `accept`, `late` and `idle` need --release")
    nights = Nights(options.night)
    print("| work | measured | ratio | goal | |\n|---|---|---|---|---|")
    missed = False
    for name in options.only or parts:
        with tempfile.TemporaryDirectory(prefix="nightbench-") as folder:
            for figure in parts[name](Path(folder)):
                print(figure, flush=True)
                missed |= not figure.met
    raise SystemExit(missed)


main()
