"""`doctor`: finding where the registry, git, tmux and the guard disagree, and repairing that.

Each check yields `finding.Finding`s. A finding says what is wrong and what to do, and may carry a function that repairs
it. The checks themselves change nothing.

`diagnose` runs them in the order in which things must be repaired: the programs, the files in the fleet folder
(`state_files`), the registry and its copies (`records`), each repository and worktree (`checkouts`), the hooks
(`guard`), and last the files that are rebuilt from records. With `--fix`, it makes one repair and then runs every check
again. This package may use any other in `operations`.
"""
