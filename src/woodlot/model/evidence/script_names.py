"""Finding the names of the programs and scripts that a script runs. It need not be exact, and parses no shell."""

import re

# What leads a path, as in "$(dirname "$0")/x.sh" or "$ROOT/x.sh".
_FOLDER_EXPRESSION = re.compile(r"""["']?(\$\(dirname [^)]*\)|\$\{[^}]*\}|\$\w+|\$\(\w+\))["']?/""")
# What comes before a command: an operator or a keyword, a recipe's prefix, and any variables that are set for it.
_COMMAND_START = r"(?:^|[;&|({`]|\b(?:exec|then|do|else|if|time|run))\s*[@!-]?\s*(?:\w+=\S*\s+)*"
_INTERPRETERS = r"(?:ba|z|da)?sh|source|\.|python[\d.]*|node|tsx|ts-node|ruby|perl|include|-c|--config"
_INTERPRETER_AND_FLAGS = rf"(?:^|(?<=[\s;&|(/@]))(?:{_INTERPRETERS})[\s=]+(?:-\w+\s+)*"
_NAME_THAT_IS_RUN = re.compile(rf"(?m)(?:{_COMMAND_START}|{_INTERPRETER_AND_FLAGS})['\"]?(?=([\w./-]+))")
_PYTHON_MODULE = re.compile(r"-m +([\w.]+)")
_QUOTED = re.compile(r"""["'`]([^"'`\n]+)["'`]""")
_SCRIPT_PATH = re.compile(r"\.sh$|(^|/)(scripts?|bin|tools|ci|\.ci|hack)/")


def names_run_by_shell(commands: str) -> list[str]:
    """Return the words that shell commands run. A file that is only an argument, as of a linter, is not one."""
    commands = _FOLDER_EXPRESSION.sub("./", commands)
    modules = [f"{module.replace('.', '/')}.py" for module in _PYTHON_MODULE.findall(commands)]
    return _NAME_THAT_IS_RUN.findall(commands) + modules


def names_run_by_program(source: str) -> list[str]:
    """Return the paths of scripts that a program in another language has in its strings."""
    words = re.findall(r"[\w./-]+", " ".join(_QUOTED.findall(source)))
    return [word for word in words if _SCRIPT_PATH.search(word)]


def is_shell_script(path: str, text: str) -> bool:
    if text.startswith("#!"):
        return re.match(r"#!.*sh\b", text) is not None
    return not re.search(r"\.(py|[cm]?[jt]s|rb|pl|json|toml|ya?ml)$", path)
