"""Reaching features whose worktrees are on other machines.

The controller is the machine that started a feature, and the host is the one that has its worktree and agent. The
controller keeps a local record of each hosted feature. Review, approval and landing stay on the controller, so nothing
that a host says is taken on trust. This package is the controller's half, and `host_side` is the host's.

A `Connection` runs woodlot on a host over ssh. In the life of a feature:

1. `clones` pushes the base and the settings to a clone on the host.
2. `reports` asks the host how its features are, and updates their local records. `views` shows them.
3. An operation that is `@relayed` runs its counterpart in `relays`, which mostly runs the same command on the host.
4. `remote_changes` fetches a submitted request, and verifies it against git's objects.
5. `notices` tells the host what was decided here: that the feature was sent back, has landed or is to be removed.

It may use `repository` and `core`.
"""
