"""Every command that a message or the manual names is one that woodlot has, with flags that it takes."""

import ast
import re

import click

from support.world import CHECKOUT
from woodlot.cli.main import woodlot

IN_TEXT = re.compile(r"`woodlot ([a-z][^`]*)`")


def spelt_out(node):
    """With X for whatever is filled in."""
    if isinstance(node, ast.JoinedStr):
        return "".join(map(spelt_out, node.values))
    return node.value if isinstance(node, ast.Constant) and isinstance(node.value, str) else "X"


def named_in_the_source():
    for file in (CHECKOUT / "src").rglob("*.py"):
        for node in ast.walk(ast.parse(file.read_text())):
            if isinstance(node, ast.Constant | ast.JoinedStr):
                yield from IN_TEXT.findall(spelt_out(node))
            if (
                isinstance(node, ast.keyword)
                and node.arg == "hint"
                and spelt_out(node.value).startswith("woodlot ")
            ):
                yield spelt_out(node.value).removeprefix("woodlot ")
            if (
                isinstance(node, ast.Call)
                and ast.unparse(node.func) in ("command", "names.command")
                and node.args[1:]
            ):
                yield " ".join(map(spelt_out, node.args))


def is_wrong(line):
    command, words = woodlot, line.partition(" -- ")[0].split()
    while isinstance(command, click.Group) and words and words[0][0].islower():
        if (command := command.get_command(click.Context(command), words.pop(0))) is None:
            return True
    flags = {flag for option in command.params for flag in (*option.opts, *option.secondary_opts)}
    known = command is woodlot or set(re.findall(r"(?<![\w-])--?[a-z][\w-]*", " ".join(words))) <= flags | {
        "--help"
    }
    return not known


def test_each_named_command_exists():
    manual = [CHECKOUT / "README.md", *CHECKOUT.glob("docs/*.md")]
    lines = {*named_in_the_source(), *(line for page in manual for line in IN_TEXT.findall(page.read_text()))}
    assert len(lines) > 100 and sorted(filter(is_wrong, lines)) == []
    assert is_wrong("merge X --force") and is_wrong("land X") and is_wrong("host drop X")
