"""The `nightbench` command. Components add subcommands through entry points, which are imported only when called."""

import gc
import io
import sys
from importlib.metadata import EntryPoint, entry_points, version
from importlib.util import find_spec

from nightbench.terminal import warn
from nightbench_schemas.errors import NightbenchError

GROUP = "nightbench.commands"
EXIT_ERROR = 2


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        # A console that lacks "µ" must not cost a CI job its result.
        sys.stdout.reconfigure(errors="replace")
    commands = {entry.name: entry for entry in entry_points(group=GROUP)}
    name = sys.argv[1] if len(sys.argv) > 1 else "--help"
    if name in ("--help", "-h"):
        print(_help(commands))
    elif name == "--version":
        print(f"nightbench {version('nightbench')}")
    elif name not in commands:
        _refuse(f"there is no command {name!r}; `nightbench --help` lists them")
    else:
        try:
            _invoke(commands[name], sys.argv[2:])
        except (NightbenchError, OSError) as error:
            _refuse(_explained(error))


def _invoke(entry: EntryPoint, arguments: list[str]) -> None:
    # What is imported lives as long as the process, and searching it for garbage takes a tenth of a short command.
    gc.disable()
    try:
        import typer

        command = entry.load()
    finally:
        gc.freeze()
        gc.enable()
    if isinstance(command, typer.Typer):
        app = command
    else:
        app = typer.Typer(add_completion=False, rich_markup_mode=None)
        app.command()(command)
    typer.main.get_command(app).main(arguments, prog_name=f"nightbench {entry.name}")


def _explained(error: Exception) -> str:
    return f"{error.filename}: {error.strerror}" if isinstance(error, OSError) and error.filename else str(error)


def _refuse(message: str) -> None:
    warn(message, "error")
    raise SystemExit(EXIT_ERROR)


def _help(commands: dict[str, EntryPoint]) -> str:
    width = max(map(len, commands), default=0)
    lines = [f"  {name:<{width}}  {_summary(entry)}" for name, entry in sorted(commands.items())]
    return "\n".join(
        [
            "Usage: nightbench COMMAND [ARGS]...",
            "",
            "Nightly benchmarks and correctness for GPU kernel libraries.",
            "",
            "Commands:",
            *lines,
            "",
            "`nightbench COMMAND --help` describes one; `nightbench --version` prints the version.",
        ]
    )


def _summary(entry: EntryPoint) -> str:
    """The first line of the command's module docstring, read without importing it: some import torch or FastAPI."""
    # Only `--help` needs pydoc, so the commands do not pay for importing it.
    from pydoc import synopsis

    try:
        spec = find_spec(entry.module)
    except ModuleNotFoundError:
        spec = None
    if spec is None or spec.origin is None or not spec.origin.endswith(".py"):
        return ""
    return synopsis(spec.origin) or ""
