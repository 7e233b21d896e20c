"""Which of their arguments the usual programs write to. To teach the guard another, add a line to TOOLS."""

import os
import re

from woodlot.hook.shell.arguments import Arguments
from woodlot.hook.shell.effects import INSTALL, REMOVE, REPLACE, UNKNOWN, WRITE
from woodlot.hook.shell.state import State

ALL, FIRST, SECOND, NONE, AFTER_FIRST = slice(None), slice(1), slice(1, 2), slice(0), slice(1, None)


class Tool:
    def __init__(
        self,
        targets: slice = ALL,  # the operands that it changes
        kind: str = WRITE,
        valued: str = "",  # options that take a value, besides those named below
        *,
        glued: str = "",  # options whose value, if any, is attached
        when: str = "",  # it changes its targets only with one of these options
        unless: str = "",  # with one of these it changes nothing
        output: str = "",  # options that name a file to write, in place of its targets
        script: str = "",  # options that stand in for a first operand that is no file
        folder: str = "",  # options that name the folder to work in
        default: str = "",  # what it changes when given no target
    ) -> None:
        self.targets, self.kind, self.glued, self.when, self.unless = targets, kind, glued, when, unless
        self.output, self.script, self.folder, self.default = output, script, folder, default
        self.valued = f"{valued} {output} {script} {folder}"

    def apply(self, words: list[str], state: State) -> None:
        args = Arguments(words, self.valued, glued=self.glued)
        if args.has(f"{self.unless} --help --version --dry-run") or (
            "--check" in self.unless and "--check" in words
        ):
            return
        state = state.fork()
        for folder in args.values(self.folder):
            state.change_folder(folder)
        self.note(args, state)

    def note(self, args: Arguments, state: State) -> None:
        targets = args.values(self.output)
        if not targets and (not self.when or args.has(self.when)):
            targets = args.operands[ALL if args.has(self.script) else self.targets] or [self.default]
        for target in targets:
            if target != "-":
                state.note_path(self.kind, target)


class Builds(Tool):
    """Writes where its `output` says, or else in the folder that it runs in."""

    def note(self, args: Arguments, state: State) -> None:
        if args.values(self.output):
            super().note(args, state)
        else:
            state.note_path(INSTALL, ".")


class MakesFolders(Tool):
    def note(self, args: Arguments, state: State) -> None:
        for word in args.operands:
            if (path := state.path(word)) and not os.path.isdir(path):
                state.note(WRITE, path)
                state.findings.folders.add(path)


class Copies(Tool):
    """`SOURCE... DESTINATION`. `kind` is what happens to the destination."""

    def note(self, args: Arguments, state: State) -> None:
        for _, destination in self.pairs(args, state):
            state.note_path(self.kind, destination)

    def pairs(self, args: Arguments, state: State) -> list[tuple[str, str]]:
        into = args.values(self.output)
        *sources, destination = [*args.operands, *into] or [""]
        if into or (state.is_folder(destination) and not args.has("-T --no-target-directory")):
            return [
                (source, os.path.join(destination, os.path.basename(source.rstrip("/"))))
                for source in sources
            ]
        return [(source, destination) for source in sources]


class Moves(Copies):
    def note(self, args: Arguments, state: State) -> None:
        for source, destination in self.pairs(args, state):
            state.note_path(REMOVE, source)
            state.note_path(REPLACE, destination)


class Links(Copies):
    def note(self, args: Arguments, state: State) -> None:
        if len(args.operands) == 1 and not args.has(self.output):
            args.operands.append(".")
        if args.has("-n --no-dereference") and os.path.islink(
            state.path("".join(args.operands[-1:]), follow=False) or ""
        ):
            args.options.append(("-T", ""))
        for source, destination in self.pairs(args, state):
            if link := state.path(destination, follow=False):
                state.note(REPLACE, link)
                symbolic = args.has("-s --symbolic") and not args.has("-r --relative")
                target = state.path(os.path.join(os.path.dirname(link), source) if symbolic else source)
                if target and UNKNOWN not in link + target + source:
                    state.findings.links[link] = target


class Installs(Copies):
    def note(self, args: Arguments, state: State) -> None:
        if args.has("-d --directory"):
            MakesFolders().note(args, state)
        else:
            super().note(args, state)


class Syncs(Copies):
    def note(self, args: Arguments, state: State) -> None:
        *sources, destination = args.operands or [""]
        if sources and ":" not in destination.partition("/")[0]:  # host:path
            state.note_path(WRITE, destination)
        for source in sources if args.has("--remove-source-files") else ():
            state.note_path(REPLACE, source)


class Tar(Tool):
    def apply(self, words: list[str], state: State) -> None:
        if words and not words[0].startswith("-"):  # the old style, `tar xzf FILE`
            words = [f"-{words[0].replace('f', '')}{'f' * ('f' in words[0])}", *words[1:]]
        args = Arguments(words, self.valued)
        if args.has("-x --extract --get") and not args.has("-O --to-stdout"):
            state.note_path(WRITE, os.path.join(".", *args.values(self.folder)))
        elif args.has("-c -r -u --create --append --update"):
            self.note(args, state)


class Dd(Tool):
    def apply(self, words: list[str], state: State) -> None:
        for word in words:
            if word.startswith("of="):
                state.note_path(WRITE, word[3:])


class Awk(Tool):
    def note(self, args: Arguments, state: State) -> None:
        if "inplace" in args.values("-i --include"):
            args.operands[1:] = [word for word in args.operands[1:] if "=" not in word]
            super().note(args, state)


class GoMod(Tool):
    def apply(self, words: list[str], state: State) -> None:
        action = "".join(words[:1])
        if action in ("tidy", "init", "vendor") or (
            action == "edit" and {"-json", "-print"}.isdisjoint(words)
        ):
            super().apply(words, state)


class Sed(Tool):
    def apply(self, words: list[str], state: State) -> None:
        # BSD's -i takes the next word for its suffix. No script is empty or starts with a dot.
        kept = [
            word
            for before, word in zip(["", *words], words, strict=False)
            if not (re.fullmatch(r"-[A-Za-z]*[iI]", before) and re.fullmatch(r"(\.[\w.~-]*|~)?", word))
        ]
        super().apply(kept, state)


class ChangesMode(Tool):
    def apply(self, words: list[str], state: State) -> None:
        # A mode such as -x looks like an option.
        super().apply(
            [f"a{word}" if word[:1] == "-" and word[1:2] in tuple("rwx") else word for word in words], state
        )


_INTO = "-t --target-directory"
_CHECKING = "--check --diff --check-only"
_SED = Sed(
    AFTER_FIRST, REPLACE, "-l", glued="-i -I", when="-i -I --in-place", script="-e -f --expression --file"
)
_PERL = Tool(AFTER_FIRST, REPLACE, "-I -r", glued="-i -M -m -F -x", when="-i", script="-e -E")
_AWK = Awk(AFTER_FIRST, REPLACE, "-i --include -v -F", script="-f --file")
_COMPRESS = Tool(ALL, REPLACE, "-S --suffix -T", unless="-c --stdout --to-stdout -l --list -t --test")
_OWNER = Tool(AFTER_FIRST, script="--reference")
_EDITOR = Tool(ALL, WRITE, "-c --cmd -u -S -p", unless="-R")
_COMPILER = Tool(NONE, output="-o")
_ADDS_PACKAGE = Tool(
    NONE, folder="--prefix --cwd -C --dir --directory --project", unless="-g --global", default="."
)
_INSTALLS = Tool(NONE, INSTALL, folder=_ADDS_PACKAGE.folder, unless="-g --global", default=".")

# A key of two words is a program and its subcommand.
TOOLS = {
    "rm": Tool(ALL, REMOVE),
    "rmdir": Tool(ALL, REPLACE),
    "unlink": Tool(ALL, REPLACE),
    "trash": Tool(ALL, REMOVE),
    "rimraf": Tool(ALL, REMOVE),
    "shred": Tool(ALL, WRITE, "-n -s"),
    "mkdir": MakesFolders(valued="-m --mode"),
    "mkfifo": Tool(ALL, WRITE, "-m"),
    "touch": Tool(ALL, WRITE, "-d -r -t --date --reference"),
    "truncate": Tool(ALL, WRITE, "-s -r --size --reference"),
    "tee": Tool(),
    "sponge": Tool(),
    "cp": Copies(valued="-S --suffix", output=_INTO),
    "mv": Moves(valued="-S --suffix", output=_INTO),
    "ln": Links(valued="-S --suffix", output=_INTO),
    "install": Installs(valued="-m -o -g -S --mode --owner --group", output=_INTO),
    "rsync": Syncs(
        valued="-e -f --exclude --include --filter --exclude-from --files-from", unless="-n --list-only"
    ),
    "scp": Syncs(valued="-i -P -o -F"),
    "ditto": Syncs(valued="--arch --bom"),
    "base64": Tool(NONE, WRITE, "-b -i -w", output="-o --output"),
    "rename": Tool(slice(-1, None), REPLACE, unless="-n --no-act"),
    "dd": Dd(),
    "chmod": ChangesMode(AFTER_FIRST, script="--reference"),
    "chown": _OWNER,
    "chgrp": _OWNER,
    "sed": _SED,
    "perl": _PERL,
    "ruby": _PERL,
    "awk": _AWK,
    "sd": Tool(slice(2, None), WRITE, "-f -n", unless="-p --preview"),
    "yq": Tool(slice(-1, None), when="-i --inplace --in-place"),
    "ed": _EDITOR,
    "ex": _EDITOR,
    "vi": _EDITOR,
    "vim": _EDITOR,
    "nvim": _EDITOR,
    "dos2unix": Tool(unless="-i --info -n --newfile"),
    "unix2dos": Tool(unless="-i --info -n --newfile"),
    "sort": Tool(NONE, WRITE, "-k -t -T -S", output="-o --output"),
    "uniq": Tool(SECOND, WRITE, "-f -s -w"),
    "split": Tool(SECOND, WRITE, "-a -b -C -l -n -t", default="."),
    "iconv": Tool(NONE, WRITE, "-f -t", output="-o --output"),
    "patch": Tool(
        FIRST,
        WRITE,
        "-p -i -r -B -F -z --input --strip",
        output="-o --output",
        folder="-d --directory",
        default=".",
    ),
    "tar": Tar(NONE, WRITE, "-T -X --exclude", output="-f --file", folder="-C --directory"),
    "zip": Tool(FIRST, WRITE, "-x -i"),
    "unzip": Tool(NONE, unless="-l -t -p -v -c -Z -z", output="-d", default="."),
    **dict.fromkeys(["gzip", "gunzip", "bzip2", "bunzip2", "xz", "unxz"], _COMPRESS),
    "curl": Tool(
        NONE,
        WRITE,
        "-X -H -d -u -A -w -m -F -b -e -T",
        when="-O --remote-name",
        output="-o --output",
        folder="--output-dir",
        default=".",
    ),
    "wget": Tool(
        NONE,
        WRITE,
        "-T -t -U",
        unless="--spider",
        output="-O --output-document -P --directory-prefix",
        default=".",
    ),
    **dict.fromkeys(["cc", "gcc", "g++", "clang", "rustc", "pandoc"], _COMPILER),
    "go build": Builds(NONE, output="-o", folder="-C", unless="-n"),
    "cargo build": Builds(NONE, output="--target-dir", folder="-C", unless="--manifest-path"),
    **dict.fromkeys(
        [
            "npm install",
            "npm i",
            "npm ci",
            "pnpm install",
            "yarn install",
            "uv sync",
            "pnpm i",
            "bun install",
            "poetry install",
            "bundle install",
        ],
        _INSTALLS,
    ),
    "venv": Tool(ALL, WRITE, "--prompt"),
    "black": Tool(ALL, WRITE, "-l -t --line-length --config --exclude", unless=f"{_CHECKING} -c --code"),
    "isort": Tool(ALL, WRITE, "-l --profile", unless=f"{_CHECKING} -c -d --stdout"),
    "ruff format": Tool(ALL, WRITE, "--config --line-length --exclude", unless=_CHECKING, default="."),
    "ruff check": Tool(
        ALL, WRITE, "--config --select --ignore --exclude", when="--fix", unless="--diff", default="."
    ),
    "autopep8": Tool(ALL, WRITE, "--max-line-length", when="-i --in-place"),
    "prettier": Tool(ALL, WRITE, "--config --ignore-path --parser --log-level", when="-w --write"),
    "eslint": Tool(
        ALL, WRITE, "-c --config --ext --rule --max-warnings -f --format", when="--fix", default="."
    ),
    "clang-format": Tool(ALL, WRITE, "--style", glued="-s", when="-i"),
    **dict.fromkeys(["gofmt", "gofumpt", "goimports", "shfmt"], Tool(ALL, WRITE, "-r -i -local", when="-w")),
    "go mod": GoMod(NONE, valued="-diff", folder="-C", unless="-diff", default="."),
    "rubocop": Tool(ALL, WRITE, "-c --config --only --except", when="-a -A --autocorrect", default="."),
    "rustfmt": Tool(ALL, WRITE, "--edition", unless=_CHECKING),
    "cargo fmt": Tool(NONE, unless=f"{_CHECKING} --manifest-path", default="."),
    **dict.fromkeys(["npm uninstall", "pnpm add", "pnpm remove", "yarn add", "yarn remove"], _ADDS_PACKAGE),
    **dict.fromkeys(
        [
            "uv add",
            "uv remove",
            "poetry add",
            "poetry remove",
            "cargo add",
            "bun add",
            "bun remove",
            "cargo remove",
            "cargo update",
            "go get",
            "go generate",
        ],
        _ADDS_PACKAGE,
    ),
}
