"""woodlot runs coding agents in git worktrees, behind a review gate.

The command line and its JSON are the interface. Every module here is private and may change in any release.

A command starts in a front end (`cli`, `dashboard`, `web`, `hook` or `background`), which calls a function in
`operations`. That function decides with the pure code in `model`, keeps its state through `store`, and reaches git,
tmux and other processes through `system`. `clients` and `forges` hold what differs between agents and between forges.
"""

__version__ = "0.3.0"
