"""What the commands' definitions have in common."""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

import click

from woodlot.cli.verbose import verbose_flag
from woodlot.model.errors import WoodlotError

_SHIELD = "\0"  # cannot occur in a real argument


class JsonFlag(click.Option):
    """--json, which knows the types that its command prints."""

    def __init__(self, *args: Any, results: tuple[object, ...], **settings: Any) -> None:
        super().__init__(*args, **settings)
        self.results = results


def json_of(*results: object) -> Callable[[Any], Any]:
    return click.option(
        "--json", "as_json", cls=JsonFlag, results=results, is_flag=True, help="Print the result as JSON."
    )


class Command(click.Command):
    """Takes an argument like "- fix this" for text, where click would take it for an unknown option."""

    def __init__(self, *args: Any, **settings: Any) -> None:
        super().__init__(*args, **settings)
        verbose_flag(hidden=True)(self)  # the top-level help has it

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        rest = super().parse_args(ctx, [_SHIELD + arg if _is_text(arg) else arg for arg in args])
        ctx.params = {name: _unshielded(value) for name, value in ctx.params.items()}
        return rest


class _Passing(Command):
    """Hands everything after `--` to the command as `passed`."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        cut = args.index("--") if "--" in args else len(args)
        rest = super().parse_args(ctx, args[:cut])
        ctx.params["passed"] = tuple(args[cut + 1 :])
        return rest

    def collect_usage_pieces(self, ctx: click.Context) -> list[str]:
        return [*super().collect_usage_pieces(ctx), "[-- ARGS]..."]


def _is_text(arg: str) -> bool:
    """No flag has a space in its name, but `-mFix it` is -m with its value."""
    return bool(re.match(r"(?!-m\S)-[\w-]*\s", arg))


def _unshielded(value: object) -> object:
    if isinstance(value, tuple):
        return tuple(map(_unshielded, value))
    return value.removeprefix(_SHIELD) if isinstance(value, str) else value


class FolderPath(click.Path):
    """click converts a value while it still has the shield, which the system refuses in a path."""

    def __init__(self, *, exists: bool = False) -> None:
        super().__init__(exists=exists, file_okay=False, resolve_path=True, path_type=Path)

    def convert(self, value: Any, param: click.Parameter | None, ctx: click.Context | None) -> Any:
        return super().convert(value.removeprefix(_SHIELD) if isinstance(value, str) else value, param, ctx)


def command(
    name: str | None = None, *, passing: bool = False
) -> Callable[[Callable[..., Any]], click.Command]:
    return click.command(name, cls=_Passing if passing else Command)


def _feature_names(_context: click.Context, _parameter: click.Parameter, typed: str) -> list[str]:
    from woodlot.store.home import Home  # `path` does without these
    from woodlot.store.registry import Registry

    with suppress(WoodlotError, OSError):
        contents = Registry(Home.locate(os.environ)).read()
        known = contents.known()
        names = (
            name
            for key in known
            if not contents.is_finished(key)
            for name in (known[key][0], contents.addresses[key])
        )
        return [name for name in dict.fromkeys(names) if name.startswith(typed)]
    return []


optional_name = click.argument("name", required=False, shell_complete=_feature_names)
required_name = click.argument("name", shell_complete=_feature_names)
several_names = click.argument("names", nargs=-1, metavar="[NAME]...", shell_complete=_feature_names)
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
