"""Programs that run another program. To teach the guard another, add a line to WRAPPERS."""

import os

from woodlot.hook.shell.arguments import Arguments
from woodlot.hook.shell.effects import PIDS_BY_NAME, UNKNOWN, WRITE
from woodlot.hook.shell.outputs import files_under
from woodlot.hook.shell.state import State

Commands = list[list[str]]

_BEFORE_THE_ROOTS = "-H -L -P -E -X -d -s -x".split()  # find's own options; the last five are BSD's


class Wrapper:
    def __init__(self, valued: str = "", *, skip: int = 0, folder: str = "", unless: str = "") -> None:
        """`skip` operands come before the command. `folder` lists the options that say where it runs."""
        self.valued, self.skip, self.folder, self.unless = f"{valued} {folder}", skip, folder, unless

    def inner(self, words: list[str], stdin: str, state: State) -> Commands:
        """The commands that it runs. It may change `state`, which is theirs alone."""
        args = Arguments(words, self.valued, stop=True)
        for folder in args.values(self.folder):
            state.change_folder(folder)
        command = args.operands[self.skip :]
        while command and "=" in command[0] and "/" not in command[0].partition("=")[0]:
            name, _, value = command.pop(0).partition("=")
            state.variables[name] = value
        if command[:1] == ["-c"]:  # flock FILE -c SCRIPT
            command.insert(0, "sh")
        return [] if args.has(f"{self.unless} --help --version") else [command]


class Xargs(Wrapper):
    def inner(self, words: list[str], stdin: str, state: State) -> Commands:
        args = Arguments(words, self.valued, glued="-i", stop=True)
        items = (
            [UNKNOWN]
            if args.has("-a --arg-file")
            else [stdin]
            if stdin.startswith(PIDS_BY_NAME)
            else stdin.split()
        )
        for mark in args.values("-I -i -J --replace"):
            return _filled(args.operands, mark or "{}", items)
        return [args.operands + items] if args.operands else []


class Find(Wrapper):
    def inner(self, words: list[str], stdin: str, state: State) -> Commands:
        found = self.found(words, state).split("\n")
        commands = []
        for index, word in enumerate(words):
            rest = words[index + 1 :]
            if word == "-delete":
                commands.append(["unlink", *found])
            elif word in ("-fprint", "-fprint0", "-fprintf") and rest:
                state.note_path(WRITE, rest[0])
            elif word in ("-exec", "-execdir", "-ok"):
                end = next((at for at, word in enumerate(rest) if word in (";", "+")), len(rest))
                if word != "-execdir" or "{}" in rest[:end]:
                    commands += _filled(rest[:end], "{}", found)
        return commands

    @staticmethod
    def found(words: list[str], state: State) -> str:
        roots = []
        for word in words:
            if word.startswith(("-", "(", "!")) and word not in _BEFORE_THE_ROOTS:
                break
            roots += [word] * (not word.startswith("-"))
        # A search for one name finds that file, if it is directly there.
        names = [words[at + 1] for at, word in enumerate(words[:-1]) if word == "-name"]
        plain = len(names) == 1 and not {"!", "-not", "-prune", "-o", "-mindepth"}.intersection(words)
        exact = [f"{root}/{names[0]}" for root in roots or ["."]] if plain else []
        return "\n".join(
            [files_under(roots, state), *(path for path in exact if os.path.lexists(state.path(path) or ""))]
        )


class WoodlotRun(Wrapper):
    def inner(self, words: list[str], stdin: str, state: State) -> Commands:
        if "--" not in words:
            return []
        own = Arguments(words[: words.index("--")], "--repo")
        if own.has("--base"):
            state.cwd = UNKNOWN
        elif own.operands:
            state.cwd = state.findings.worktree_of(own.operands[0]) or UNKNOWN
        return [words[words.index("--") + 1 :]]


def _filled(template: list[str], mark: str, items: list[str]) -> Commands:
    return [[word.replace(mark, item) for word in template] for item in items[:20]]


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
