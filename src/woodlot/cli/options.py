"""The arguments, flags and click classes that the commands' definitions share."""

import os
import re
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from woodlot.cli.verbose import verbose_flag
from woodlot.model.errors import WoodlotError

# Put before an argument so that click does not take it for an option. No real argument can contain it.
_ESCAPE = "\0"


class JsonFlag(click.Option):
    """The --json option. It records the types that its command prints, for the schemas."""

    def __init__(self, *args: Any, results: tuple[object, ...], **settings: Any) -> None:
        super().__init__(*args, **settings)
        self.results = results


def json_of(*results: object) -> Callable[[Any], Any]:
    """Return a decorator that adds --json to a command that prints one of the types `results`."""
    return click.option(
        "--json", "as_json", cls=JsonFlag, results=results, is_flag=True, help="Print the result as JSON."
    )


class Command(click.Command):
    """A command that accepts --verbose, and takes an argument like "- fix this" as text, not as an option.

    Its help lists the flags in `usual` first, in that order, and the others under a heading of their own.
    """

    def __init__(self, *args: Any, usual: Sequence[str] = (), **settings: Any) -> None:
        super().__init__(*args, **settings)
        self._usual = usual
        verbose_flag(hidden=True)(self)  # hidden, because the top-level help lists it

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        if not self._usual:
            super().format_options(ctx, formatter)
            return

        rows = {}
        for parameter in self.get_params(ctx):
            row = parameter.get_help_record(ctx)
            if row and isinstance(parameter, click.Option):
                rows[parameter.opts[0]] = row
        with formatter.section("Options"):
            formatter.write_dl([rows.pop(flag) for flag in self._usual])
        with formatter.section("More options"):
            formatter.write_dl(list(rows.values()))

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        escaped = [_ESCAPE + arg if _is_dashed_text(arg) else arg for arg in args]
        rest = super().parse_args(ctx, escaped)
        ctx.params = {name: _unescape(value) for name, value in ctx.params.items()}
        return rest


class _PassThroughCommand(Command):
    """A command whose function gets all arguments after `--` as its parameter `passed`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        separator = args.index("--") if "--" in args else len(args)
        rest = super().parse_args(ctx, args[:separator])
        ctx.params["passed"] = tuple(args[separator + 1 :])
        return rest

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- ARGS]..."]


def _is_dashed_text(arg: str) -> bool:
    """Whether an argument starts with a dash but is text, not a flag."""
    # No flag has a space in its name. However, `-mFix it` is -m with its value.
    return bool(re.match(r"(?!-m\S)-[\w-]*\s", arg))


def _unescape(value: object) -> object:
    """Remove the escape prefix from a parsed value, or from each value of a tuple."""
    if isinstance(value, tuple):
        return tuple(map(_unescape, value))
    if isinstance(value, str):
        return value.removeprefix(_ESCAPE)
    return value


class FolderPath(click.Path):
    """The type of an argument that names a folder. Its value is a resolved Path."""

    def __init__(self, *, exists: bool = False) -> None:
        super().__init__(exists=exists, file_okay=False, resolve_path=True, path_type=Path)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        # click converts the value before `Command` unescapes it, and the system refuses a NUL in a path.
        if isinstance(value, str):
            value = value.removeprefix(_ESCAPE)
        return super().convert(value, param, ctx)


def command(
    name: str | None = None, *, passing: bool = False, usual: Sequence[str] = ()
) -> Callable[[Callable[..., Any]], click.Command]:
    """Return the decorator that defines a command. With `passing`, it takes arguments after `--`.

    `usual` names the flags that most people need, if it has many.
    """
    return click.command(name, cls=_PassThroughCommand if passing else Command, usual=usual)


def _complete_feature_name(_context: click.Context, _parameter: click.Parameter, typed: str) -> list[str]:
    """Return the names and addresses of unfinished features that start with what was typed."""
    # Imported here to keep `path` fast.
    from woodlot.store.home import Home
    from woodlot.store.registry import Registry

    with suppress(WoodlotError, OSError):
        contents = Registry(Home.locate(os.environ)).read()
        known = contents.known_leads()
        names = []
        for key in known:
            if not contents.is_finished(key):
                bare_name = known[key][0]
                names += [bare_name, contents.addresses[key]]
        return [name for name in dict.fromkeys(names) if name.startswith(typed)]
    return []


optional_name = click.argument("name", required=False, shell_complete=_complete_feature_name)
required_name = click.argument("name", shell_complete=_complete_feature_name)
several_names = click.argument("names", nargs=-1, metavar="[NAME]...", shell_complete=_complete_feature_name)
repo_option = click.option(
    "--repo",
    metavar="PATH",
    type=FolderPath(exists=True),
    help="Only look at this repository.",
)
yes_flag = click.option("--yes", is_flag=True, help="Accept the commands in the repository's config.")
foreground_flag = click.option(
    "--foreground", is_flag=True, help="Run the agent in this terminal. Needs no tmux."
)
take_env_flag = click.option(
    "--take-env",
    is_flag=True,
    help="Give the feature this shell's environment, in place of the one it started with.",
)
no_cache_flag = click.option(
    "--no-cache", is_flag=True, help="Run the checks again, even if an earlier result is saved."
)
base_option = click.option(
    "--base",
    default="",
    metavar="REF",
    help="Start from this branch, tag or commit, or from what another feature has submitted.",
)
branch_option = click.option(
    "--branch", default="", metavar="BRANCH", help="Use this branch, new or existing."
)
confine_flag = click.option(
    "--confine/--no-confine",
    default=None,
    help="Require a sandbox for the agent and the code that it writes, or use none.",
)


def also_options(function: Callable[..., None]) -> Callable[..., None]:
    """Add --also and --alone to a command, which passes their values to `repositories_asked_for`."""
    also = click.option(
        "--also",
        multiple=True,
        metavar="PATH",
        help="Make this repository part of the feature too. Repeatable. By default, the setting `also`.",
    )
    alone = click.option("--alone", is_flag=True, help="Use only this repository, whatever `also` says.")
    return also(alone(function))


def repositories_asked_for(also: tuple[str, ...], alone: bool) -> tuple[str, ...] | None:
    """Return the paths of a new feature's other repositories, or None if that is left to the settings."""
    if also and alone:
        raise click.UsageError("Give only one of --also and --alone.")
    return also if also or alone else None
