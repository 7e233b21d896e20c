"""The one place where errors become text and exit codes."""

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

_REFUSED, _INTERRUPTED, _PIPE_CLOSED = 1, 130, 141


def run(command: click.Command, name: str) -> NoReturn:
    if sys.getfilesystemencoding() != "utf-8":  # git's text is UTF-8, whatever the locale
        os.execv(sys.executable, [sys.executable, "-X", "utf8", *sys.orig_argv[1:]])
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")
    interrupt_on_termination()
    ending: list[int] = []
    atexit.register(_leave_at_once, ending)  # first, so that it runs last
    try:
        _run(command, name)
    except SystemExit as end:
        ending += [end.code] if isinstance(end.code, int) else []
        raise


def _leave_at_once(ending: list[int]) -> None:
    """Taking the interpreter apart would add a twentieth to a command's time."""
    with suppress(OSError, ValueError, AttributeError):  # Python says so itself if a stream cannot be flushed
        sys.stdout.flush()
        sys.stderr.flush()
        if ending:
            os._exit(*ending)


def _run(command: click.Command, name: str) -> NoReturn:
    try:
        sys.exit(command.main(prog_name=name, standalone_mode=False) or 0)
    except click.ClickException as error:
        error.show()
        _print_json(BadInput(error.format_message(), hint=f"{_command_path(error, name)} --help"))
        sys.exit(error.exit_code)
    except (click.Abort, KeyboardInterrupt):
        _fail(
            External("interrupted", hint="nothing was lost; run the same command again to finish it"),
            _INTERRUPTED,
        )
    except BrokenPipeError:
        os._exit(_PIPE_CLOSED)  # a normal exit would try to flush the pipe again
    except WoodlotError as problem:
        _fail(problem, _REFUSED)
    except OSError as error:
        _fail(as_error(error), _REFUSED)
    except Exception as error:
        from woodlot.store import bug_log
        from woodlot.store.home import Home

        _fail(bug_log.logged(Home.locate(os.environ), error), _REFUSED)


def _command_path(error: click.ClickException, name: str) -> str:
    return error.ctx.command_path if isinstance(error, click.UsageError) and error.ctx else name


def show_problem(problem: WoodlotError) -> None:
    from woodlot.model.text import printable

    click.echo(click.style("error: ", fg="red", bold=True) + printable(problem.message), err=True)
    for line in printable(problem.output).splitlines():
        click.echo(click.style("  | ", dim=True) + line, err=True)
    for line in printable(problem.hint).splitlines():
        click.echo(click.style("hint: ", fg="cyan") + line, err=True)


def _fail(problem: WoodlotError, code: int) -> NoReturn:
    show_problem(problem)
    _print_json(problem)
    sys.exit(code)


def _print_json(problem: WoodlotError) -> None:
    if "--json" in takewhile(lambda word: word != "--", sys.argv):
        import json

        from woodlot.model.results import encoded, failure

        click.echo(json.dumps(encoded(failure(problem)), indent=2))
