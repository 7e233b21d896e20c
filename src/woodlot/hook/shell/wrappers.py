"""Programs that run another program. To teach the guard another, add a line to WRAPPERS."""

import os

from woodlot.hook.shell.arguments import Arguments
from woodlot.hook.shell.effects import PIDS_BY_NAME, UNKNOWN, WRITE
from woodlot.hook.shell.outputs import files_under
from woodlot.hook.shell.state import State

Commands = list[list[str]]

_FIND_LEADING_OPTIONS = "-H -L -P -E -X -d -s -x".split()  # the last five are BSD's


class Wrapper:
    """Describes a program that runs the command in its arguments, such as `env` or `timeout`."""

    def __init__(self, valued: str = "", *, skip: int = 0, folder: str = "", unless: str = "") -> None:
        """`skip` operands come before the command. `folder` lists the options that say where it runs."""
        self.valued = f"{valued} {folder}"
        self.skip = skip
        self.folder = folder
        self.unless = unless  # with one of these options it runs nothing

    def inner_commands(self, words: list[str], stdin: str, state: State) -> Commands:
        """Return the commands that the program would run, and set their folder and variables in `state`.

        `state` must be a fork that only those commands use.
        """
        args = Arguments(words, self.valued, stop=True)
        for folder in args.values(self.folder):
            state.change_folder(folder)
        command = args.operands[self.skip :]
        while command and _is_assignment(command[0]):
            name, _, value = command.pop(0).partition("=")
            state.variables[name] = value
        if command[:1] == ["-c"]:  # flock FILE -c SCRIPT
            command.insert(0, "sh")

        if args.has(f"{self.unless} --help --version"):
            return []
        return [command]


class Xargs(Wrapper):
    """`xargs`, which runs a command on the words of its input."""

    def inner_commands(self, words: list[str], stdin: str, state: State) -> Commands:
        args = Arguments(words, self.valued, glued="-i", stop=True)
        if args.has("-a --arg-file"):
            items = [UNKNOWN]
        elif stdin.startswith(PIDS_BY_NAME):
            items = [stdin]
        else:
            items = stdin.split()

        placeholders = args.values("-I -i -J --replace")
        if placeholders:
            return _command_for_each(args.operands, placeholders[0] or "{}", items)
        if not args.operands:
            return []
        return [args.operands + items]


class Find(Wrapper):
    """`find`, whose actions can delete the files that it finds, or run a command on them."""

    def inner_commands(self, words: list[str], stdin: str, state: State) -> Commands:
        paths = self.matches(words, state).split("\n")
        commands = []
        for index, word in enumerate(words):
            rest = words[index + 1 :]
            if word == "-delete":
                commands.append(["unlink", *paths])
            elif word in ("-fprint", "-fprint0", "-fprintf") and rest:
                state.record_path(WRITE, rest[0])
            elif word in ("-exec", "-execdir", "-ok"):
                template = _until_terminator(rest)
                if word != "-execdir" or "{}" in template:
                    commands += _command_for_each(template, "{}", paths)
        return commands

    @staticmethod
    def matches(words: list[str], state: State) -> str:
        """Return the paths that find could print, one to a line. `ROOT/UNKNOWN` stands for any file in a root."""
        roots = []
        for word in words:
            if word in _FIND_LEADING_OPTIONS:
                continue
            if word.startswith(("-", "(", "!")):
                break
            roots.append(word)
        lines = [files_under(roots, state)]

        # A plain search for one name finds that file, if it is directly in a root.
        names = [words[index + 1] for index, word in enumerate(words[:-1]) if word == "-name"]
        if len(names) == 1 and {"!", "-not", "-prune", "-o", "-mindepth"}.isdisjoint(words):
            for root in roots or ["."]:
                path = f"{root}/{names[0]}"
                if os.path.lexists(state.path(path) or ""):
                    lines.append(path)
        return "\n".join(lines)


class WoodlotRun(Wrapper):
    """`woodlot run`, which runs the command after -- in a feature's worktree, or with --base in a scratch one."""

    def inner_commands(self, words: list[str], stdin: str, state: State) -> Commands:
        if "--" not in words:
            return []
        separator = words.index("--")
        args = Arguments(words[:separator], "--repo")
        if args.has("--base"):
            state.cwd = UNKNOWN
        elif args.operands:
            state.cwd = state.findings.worktree_of(args.operands[0]) or UNKNOWN
        return [words[separator + 1 :]]


def _is_assignment(word: str) -> bool:
    """Whether a word is NAME=VALUE, and not a path that has = in it."""
    name, equals, _ = word.partition("=")
    return bool(equals) and "/" not in name


def _until_terminator(words: list[str]) -> list[str]:
    """Return the words before the ; or + that ends one of find's -exec actions."""
    for index, word in enumerate(words):
        if word in (";", "+"):
            return words[:index]
    return words


def _command_for_each(template: list[str], placeholder: str, items: list[str]) -> Commands:
    """Return a command for each of the first 20 items: `template`, with the item in place of `placeholder`."""
    return [[word.replace(placeholder, item) for word in template] for item in items[:20]]


# A key of two words is a program and its subcommand.
WRAPPERS = {
    "env": Wrapper("-u --unset", folder="-C --chdir"),
    "sudo": Wrapper("-u -g -p --user --group", folder="-D --chdir", unless="-l -v"),
    "doas": Wrapper("-u"),
    "command": Wrapper(unless="-v -V"),
    "builtin": Wrapper(),
    "exec": Wrapper("-a"),
    "time": Wrapper("-f -o --format --output"),
    "timeout": Wrapper("-k -s --kill-after --signal", skip=1),
    "nice": Wrapper("-n --adjustment"),
    "ionice": Wrapper("-c -n"),
    "nohup": Wrapper(),
    "setsid": Wrapper(),
    "stdbuf": Wrapper("-i -o -e"),
    "unbuffer": Wrapper(),
    "chronic": Wrapper(),
    "busybox": Wrapper(),
    "caffeinate": Wrapper("-t -w"),
    "arch": Wrapper("-arch -d -e"),
    "noglob": Wrapper(),
    "nocorrect": Wrapper(),
    "repeat": Wrapper(skip=1),
    "direnv exec": Wrapper(skip=1),
    "bunx": Wrapper("-p --package"),
    "taskset": Wrapper(skip=1),
    "flock": Wrapper("-w -E --timeout", skip=1),
    "xargs": Xargs("-I -J -R -S -n -L -P -d -s -a -E --max-args --max-procs --delimiter --arg-file"),
    "find": Find(),
    "npx": Wrapper("-p --package"),
    "uvx": Wrapper("--from --with"),
    "pnpm exec": Wrapper(),
    "uv run": Wrapper("--with --extra --group -p --python --project", folder="--directory"),
    "poetry run": Wrapper(),
    "python -m": Wrapper(),
    "python3 -m": Wrapper(),
    "woodlot run": WoodlotRun(),
}
