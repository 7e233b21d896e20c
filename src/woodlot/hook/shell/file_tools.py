"""Which of their arguments the usual programs write to. To teach the guard another, add a line to TOOLS."""

import os
import re

from woodlot.hook.shell.arguments import Arguments, with_previous, word_at
from woodlot.hook.shell.effects import INSTALL, REMOVE, REPLACE, UNKNOWN, WRITE
from woodlot.hook.shell.state import State

# Which of a program's operands it changes.
ALL = slice(None)
NONE = slice(0)
FIRST = slice(1)
SECOND = slice(1, 2)
LAST = slice(-1, None)
AFTER_FIRST = slice(1, None)


class Tool:
    """Describes which files a program changes, given its arguments."""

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
        self.targets = targets
        self.kind = kind
        self.glued = glued
        self.when = when
        self.unless = unless
        self.output = output
        self.script = script
        self.folder = folder
        self.default = default
        self.valued = f"{valued} {output} {script} {folder}"

    def apply(self, words: list[str], state: State) -> None:
        """Record in `state` the effects of running the program with these arguments."""
        args = Arguments(words, self.valued, glued=self.glued)
        if args.has(f"{self.unless} --help --version --dry-run"):
            return
        if "--check" in self.unless and "--check" in words:  # also after --, as in `cargo fmt -- --check`
            return
        self.record_changes(args, state.fork_into(args.values(self.folder)))

    def record_changes(self, args: Arguments, state: State) -> None:
        """Record an effect on each file that the program writes: its output, or else its targets."""
        targets = args.values(self.output)
        changes_operands = not self.when or args.has(self.when)
        if not targets and changes_operands:
            selected = ALL if args.has(self.script) else self.targets
            targets = args.operands[selected] or [self.default]
        for target in targets:
            if target != "-":
                state.record_path(self.kind, target)


class Builds(Tool):
    """A build tool, which writes where its `output` option says, or else in the folder that it runs in."""

    def record_changes(self, args: Arguments, state: State) -> None:
        if args.values(self.output):
            super().record_changes(args, state)
        else:
            state.record_path(INSTALL, ".")


class MakesFolders(Tool):
    """`mkdir`, which changes nothing where the folder already exists."""

    def record_changes(self, args: Arguments, state: State) -> None:
        for word in args.operands:
            path = state.path(word)
            if path and not os.path.isdir(path):
                state.record(WRITE, path)
                state.findings.folders.add(path)


class Copies(Tool):
    """A program that takes `SOURCE... DESTINATION`, such as `cp`. `kind` is what happens to the destination."""

    def record_changes(self, args: Arguments, state: State) -> None:
        for _, destination in self.pairs(args, state):
            state.record_path(self.kind, destination)

    def pairs(self, args: Arguments, state: State) -> list[tuple[str, str]]:
        """Return each source with the path that it ends up at."""
        target_folders = args.values(self.output)
        paths = [*args.operands, *target_folders]
        sources = paths[:-1]
        destination = word_at(paths, -1)

        into_folder = target_folders or (
            state.is_folder(destination) and not args.has("-T --no-target-directory")
        )
        if not into_folder:
            return [(source, destination) for source in sources]
        return [
            (source, os.path.join(destination, os.path.basename(source.rstrip("/")))) for source in sources
        ]


class Moves(Copies):
    """`mv`, which removes each source and replaces its destination."""

    def record_changes(self, args: Arguments, state: State) -> None:
        for source, destination in self.pairs(args, state):
            state.record_path(REMOVE, source)
            state.record_path(REPLACE, destination)


class Links(Copies):
    """`ln`. Its links are remembered, so that later commands of the script are followed through them."""

    def record_changes(self, args: Arguments, state: State) -> None:
        if len(args.operands) == 1 and not args.has(self.output):
            args.operands.append(".")
        if args.has("-n --no-dereference"):
            last_path = state.path(args.operand(-1), follow=False)
            if last_path and os.path.islink(last_path):
                args.options.append(("-T", ""))  # the link itself is replaced, even if it leads to a folder

        source_is_relative_to_link = args.has("-s --symbolic") and not args.has("-r --relative")
        for source, destination in self.pairs(args, state):
            link = state.path(destination, follow=False)
            if not link:
                continue
            state.record(REPLACE, link)

            if source_is_relative_to_link:
                target = state.path(os.path.join(os.path.dirname(link), source))
            else:
                target = state.path(source)
            if target and UNKNOWN not in link + target + source:
                state.findings.links[link] = target


class Installs(Copies):
    """`install`, which copies files, or with -d makes folders."""

    def record_changes(self, args: Arguments, state: State) -> None:
        if args.has("-d --directory"):
            MakesFolders().record_changes(args, state)
        else:
            super().record_changes(args, state)


class Syncs(Copies):
    """A program such as `rsync`, whose destination may be on another machine."""

    def record_changes(self, args: Arguments, state: State) -> None:
        sources = args.operands[:-1]
        destination = args.operand(-1)
        is_remote = ":" in destination.partition("/")[0]  # host:path
        if sources and not is_remote:
            state.record_path(WRITE, destination)
        if args.has("--remove-source-files"):
            for source in sources:
                state.record_path(REPLACE, source)


class Tar(Tool):
    """`tar`, which writes to a folder when it extracts, and to the archive when it creates one."""

    def apply(self, words: list[str], state: State) -> None:
        if words and not words[0].startswith("-"):  # the old style, `tar xzf FILE`
            letters = words[0]
            if "f" in letters:
                letters = letters.replace("f", "") + "f"  # last, so that it takes the next word as its value
            words = [f"-{letters}", *words[1:]]
        args = Arguments(words, self.valued)
        if args.has("-x --extract --get") and not args.has("-O --to-stdout"):
            state.record_path(WRITE, os.path.join(".", *args.values(self.folder)))
        elif args.has("-c -r -u --create --append --update"):
            self.record_changes(args, state)


class Dd(Tool):
    """`dd`, which names the file that it writes as `of=FILE`."""

    def apply(self, words: list[str], state: State) -> None:
        for word in words:
            if word.startswith("of="):
                state.record_path(WRITE, word.removeprefix("of="))


class Awk(Tool):
    """`awk`, which changes its files only with `-i inplace`. An operand with = in it sets a variable."""

    def record_changes(self, args: Arguments, state: State) -> None:
        if "inplace" in args.values("-i --include"):
            args.operands[1:] = [word for word in args.operands[1:] if "=" not in word]
            super().record_changes(args, state)


class GoMod(Tool):
    """`go mod`, of whose actions only some change files."""

    def apply(self, words: list[str], state: State) -> None:
        action = word_at(words, 0)
        edits_file = action == "edit" and "-json" not in words and "-print" not in words
        if edits_file or action in ("tidy", "init", "vendor"):
            super().apply(words, state)


class Sed(Tool):
    """`sed`, in both GNU's and BSD's form."""

    def apply(self, words: list[str], state: State) -> None:
        # BSD's -i takes the next word for its suffix. No script is empty or starts with a dot.
        kept = []
        for previous, word in with_previous(words):
            is_suffix = re.fullmatch(r"-[A-Za-z]*[iI]", previous) and re.fullmatch(r"(\.[\w.~-]*|~)?", word)
            if not is_suffix:
                kept.append(word)
        super().apply(kept, state)


class ChangesMode(Tool):
    """`chmod`, where a mode such as -x looks like an option, and so is read as a-x."""

    def apply(self, words: list[str], state: State) -> None:
        words = [f"a{word}" if word.startswith(("-r", "-w", "-x")) else word for word in words]
        super().apply(words, state)


_TARGET_FOLDER = "-t --target-directory"
_CHECK_ONLY = "--check --diff --check-only"
_SED = Sed(
    AFTER_FIRST, REPLACE, "-l", glued="-i -I", when="-i -I --in-place", script="-e -f --expression --file"
)
_PERL = Tool(AFTER_FIRST, REPLACE, "-I -r", glued="-i -M -m -F -x", when="-i", script="-e -E")
_AWK = Awk(AFTER_FIRST, REPLACE, "-i --include -v -F", script="-f --file")
_COMPRESS = Tool(ALL, REPLACE, "-S --suffix -T", unless="-c --stdout --to-stdout -l --list -t --test")
_CHANGES_OWNER = Tool(AFTER_FIRST, script="--reference")
_EDITOR = Tool(ALL, WRITE, "-c --cmd -u -S -p", unless="-R")
_COMPILER = Tool(NONE, output="-o")
_ADDS_PACKAGE = Tool(
    NONE, folder="--prefix --cwd -C --dir --directory --project", unless="-g --global", default="."
)
_INSTALLS_PACKAGES = Tool(NONE, INSTALL, folder=_ADDS_PACKAGE.folder, unless="-g --global", default=".")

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
    "cp": Copies(valued="-S --suffix", output=_TARGET_FOLDER),
    "mv": Moves(valued="-S --suffix", output=_TARGET_FOLDER),
    "ln": Links(valued="-S --suffix", output=_TARGET_FOLDER),
    "install": Installs(valued="-m -o -g -S --mode --owner --group", output=_TARGET_FOLDER),
    "rsync": Syncs(
        valued="-e -f --exclude --include --filter --exclude-from --files-from", unless="-n --list-only"
    ),
    "scp": Syncs(valued="-i -P -o -F"),
    "ditto": Syncs(valued="--arch --bom"),
    "base64": Tool(NONE, WRITE, "-b -i -w", output="-o --output"),
    "rename": Tool(LAST, REPLACE, unless="-n --no-act"),
    "dd": Dd(),
    "chmod": ChangesMode(AFTER_FIRST, script="--reference"),
    "chown": _CHANGES_OWNER,
    "chgrp": _CHANGES_OWNER,
    "sed": _SED,
    "perl": _PERL,
    "ruby": _PERL,
    "awk": _AWK,
    "sd": Tool(slice(2, None), WRITE, "-f -n", unless="-p --preview"),
    "yq": Tool(LAST, when="-i --inplace --in-place"),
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
        _INSTALLS_PACKAGES,
    ),
    "venv": Tool(ALL, WRITE, "--prompt"),
    "black": Tool(ALL, WRITE, "-l -t --line-length --config --exclude", unless=f"{_CHECK_ONLY} -c --code"),
    "isort": Tool(ALL, WRITE, "-l --profile", unless=f"{_CHECK_ONLY} -c -d --stdout"),
    "ruff format": Tool(ALL, WRITE, "--config --line-length --exclude", unless=_CHECK_ONLY, default="."),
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
    "rustfmt": Tool(ALL, WRITE, "--edition", unless=_CHECK_ONLY),
    "cargo fmt": Tool(NONE, unless=f"{_CHECK_ONLY} --manifest-path", default="."),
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
