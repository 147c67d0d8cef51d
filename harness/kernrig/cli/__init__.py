"""The `kernrig` command."""

import argparse
import io
import os
import sys
from collections.abc import Sequence
from importlib import import_module

from kernrig.core.errors import RigError

# Each is a module with `configure(parser)` and `run(arguments)`, and its docstring is its help.
COMMANDS = ("init", "run", "compare", "report", "schema")
BAD_INPUT = 2

_ABOUT = "Declarative tests and benchmarks for GPU kernels. Case files are run by `pytest`; see `pytest --help`."


def main(argv: Sequence[str] | None = None) -> int:
    words = list(sys.argv[1:] if argv is None else argv)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # names can be in any script, whatever the locale
    parser = argparse.ArgumentParser(prog="kernrig", description=_ABOUT)
    parser.add_argument("--version", action="store_true", help="show the version and exit")
    commands = parser.add_subparsers(title="commands", metavar="COMMAND")
    # A command that is named loads no other.
    for name in words[:1] if words and words[0] in COMMANDS else COMMANDS:
        module = import_module(f"kernrig.cli.{name}")
        about = module.__doc__ or ""
        command = commands.add_parser(
            name,
            help=about.partition("\n")[0].replace("%", "%%"),
            description=about,
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        module.configure(command)
        command.set_defaults(run=module.run)
    arguments, unknown = parser.parse_known_args(words)
    if hasattr(arguments, "passed_on"):
        arguments.passed_on = unknown
    elif unknown:
        parser.error(f"unrecognized arguments: {' '.join(unknown)}")
    if arguments.version:
        print("kernrig", import_module("importlib.metadata").version("kernrig"))
        return 0
    if not hasattr(arguments, "run"):
        parser.print_help(sys.stderr)
        return BAD_INPUT
    try:
        status = int(arguments.run(arguments))
        sys.stdout.flush()
        return status
    except BrokenPipeError:  # as in `kernrig compare | head`; Python would flush once more as it exits
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except RigError as error:
        print(f"kernrig: {error}", file=sys.stderr)
        return BAD_INPUT
