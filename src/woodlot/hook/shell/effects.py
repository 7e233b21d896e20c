"""The things a command can do that the guard has a rule about."""

UNKNOWN = "\0"  # stands for any part of a word that cannot be known beforehand
PIDS_BY_NAME = "\0pids"  # stands for pids that were found by name, as `pgrep node` prints them

# On files. `subject` is a path.
WRITE = "write"  # follows a symlink
REPLACE = "replace"  # acts on a symlink itself
REMOVE = "remove"  # acts on a symlink itself, and takes all that is below a folder
TOO_LONG = "too-long"  # the rest of the command was not read
INSTALL = "install"  # writes only what git ignores, so it is no change to a frozen worktree

# On a repository. `subject` is the folder that git works in.
CHANGE_FILES = "change files"
CHANGE_INDEX = "change the index"
COMMIT = "commit"
MERGE = "merge"
PUSH = "push"
SWITCH = "switch"  # `detail` is a name that may be a branch; without one it is certain
MOVE_BRANCH = "move a branch"  # `detail` is the branch
STASH = "stash"
CONFIGURE = "configure"
MERGE_PULL_REQUEST = "merge a pull request"

# On the machine.
DROP_WORKTREE = "drop a worktree"  # `subject` is its path, and `detail` the argument as given
KILL_BY_NAME = "kill by name"  # `subject` is the pattern
KILL_TMUX = "kill tmux"
WOODLOT = "woodlot"  # `subject` is a verb or flag, and `detail` the feature's name


class Effect:
    """One thing that a command would do. `kind` is a constant of this module, which explains the other fields."""

    __slots__ = ("detail", "kind", "subject")

    def __init__(self, kind: str, subject: str = "", detail: str = "") -> None:
        self.kind = kind
        self.subject = subject
        self.detail = detail
