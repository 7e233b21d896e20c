"""Runs a command, and turns any error that it raises into a message and an exit code."""

import atexit
import io
import os
import sys
from contextlib import suppress
from itertools import takewhile
from typing import NoReturn

import click

from woodlot.model.errors import BadInput, External, WoodlotError, as_error
from woodlot.system.signals import interrupt_on_termination

_EXIT_FAILED = 1
_EXIT_INTERRUPTED = 130
_EXIT_PIPE_CLOSED = 141


def run(command: click.Command, name: str) -> NoReturn:
    """Set this process up, run the command under the program name `name`, and exit."""
    if sys.getfilesystemencoding() != "utf-8":
        # git's text is UTF-8 whatever the locale, so restart Python in its UTF-8 mode.
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    interrupt_on_termination()

    exit_codes: list[int] = []  # gets the exit code once that is known
    atexit.register(_exit_without_teardown, exit_codes)  # registered first, so that it runs last
    try:
        _run_reporting_errors(command, name)
    except SystemExit as system_exit:
        if isinstance(system_exit.code, int):
            exit_codes.append(system_exit.code)
        raise


def _exit_without_teardown(exit_codes: list[int]) -> None:
    """Flush the output and, if the exit code is known, end the process at once."""
    # If a stream cannot be flushed, Python's normal exit reports that.
    with suppress(OSError, ValueError, AttributeError):
        sys.stdout.flush()
        sys.stderr.flush()
        if exit_codes:
            os._exit(exit_codes[0])  # tearing the interpreter down would add 5% to a command's time


def _run_reporting_errors(command: click.Command, name: str) -> NoReturn:
    try:
        sys.exit(command.main(prog_name=name, standalone_mode=False) or 0)
    except click.ClickException as error:
        error.show()
        _print_json_if_requested(
            BadInput(error.format_message(), hint=f"{_command_path(error, name)} --help")
        )
        sys.exit(error.exit_code)
    except (click.Abort, KeyboardInterrupt):
        _fail(
            External("interrupted", hint="nothing was lost; run the same command again to finish it"),
            _EXIT_INTERRUPTED,
        )
    except BrokenPipeError:
        os._exit(_EXIT_PIPE_CLOSED)  # a normal exit would try to flush the pipe again
    except WoodlotError as error:
        _fail(error, _EXIT_FAILED)
    except OSError as error:
        _fail(as_error(error), _EXIT_FAILED)
    except Exception as error:
        # Imported here for speed: only a bug needs these.
        from woodlot.store import bug_log
        from woodlot.store.home import Home

        _fail(bug_log.log_bug(Home.locate(os.environ), error), _EXIT_FAILED)


def _command_path(error: click.ClickException, name: str) -> str:
    """Return the command whose usage was wrong, such as `woodlot host add`, or else `name`."""
    if isinstance(error, click.UsageError) and error.ctx:
        return error.ctx.command_path
    return name


def show_error(error: WoodlotError) -> None:
    """Print an error's message, its output and its hint on stderr."""
    from woodlot.model.text import printable  # imported here to keep `--help` and `path` fast

    click.echo(click.style("error: ", fg="red", bold=True) + printable(error.message), err=True)
    for line in printable(error.output).splitlines():
        click.echo(click.style("  | ", dim=True) + line, err=True)
    for line in printable(error.hint).splitlines():
        click.echo(click.style("hint: ", fg="cyan") + line, err=True)


def _fail(error: WoodlotError, code: int) -> NoReturn:
    """Report the error, and exit with `code`."""
    show_error(error)
    _print_json_if_requested(error)
    sys.exit(code)


def _print_json_if_requested(error: WoodlotError) -> None:
    """Print the error as JSON on stdout, if the command line has --json."""
    own_arguments = takewhile(lambda word: word != "--", sys.argv)
    if "--json" not in own_arguments:
        return

    # Imported here to keep `--help` and `path` fast.
    import json

    from woodlot.model.results import encoded, failure

    click.echo(json.dumps(encoded(failure(error)), indent=2))
