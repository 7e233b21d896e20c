"""Reading a makefile's rules, and the variables that each uses."""

import re

NAMES = ("GNUmakefile", "makefile", "Makefile")

# The targets, and then the prerequisites with the recipe's lines, which begin with a tab.
_RULE = re.compile(r"(?m)^([^\s:=#][^:=#\n]*):(?!=)(.*(?:\n(?:\t.*|(?=\n*\t)))*)")
_ASSIGNMENT = re.compile(r"(?m)^(export +)?(\w+) *[:?+]?= *(.*)")


def rules_of(makefile: str) -> dict[str, str]:
    """Return each target's prerequisites, followed on later lines by its recipe."""
    rules: dict[str, str] = {}
    for targets, rule in _RULE.findall(_joined(makefile)):
        for target in targets.split():
            rules[target] = rules.get(target, "") + rule
    return rules


def variables_used(makefile: str, rule: str) -> list[str]:
    """Return the values of the variables that a rule uses, directly or through others, or that are exported."""
    used = rule
    values = []
    for exported, name, value in reversed(
        _ASSIGNMENT.findall(_joined(makefile))
    ):  # most are set before their use
        if exported or f"$({name})" in used or f"${{{name}}}" in used:
            values.append(value)
            used += value
    return values


def own_settings(makefile: str) -> list[str]:
    """Return the lines that change how make runs every recipe, such as `.IGNORE:`."""
    return re.findall(
        r"(?m)^(?:export +)?(?:\.IGNORE|\.ONESHELL|\.SHELLFLAGS|SHELL|MAKEFLAGS|-?include)\b.*", makefile
    )


def _joined(makefile: str) -> str:
    return makefile.replace("\\\n", " ")
