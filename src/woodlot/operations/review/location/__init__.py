"""Where a feature's worktree is: on this machine, or on a host.

Review, approval and landing always run on the machine that started the feature, and work on git objects. What they
still need from the worktree is listed in `interface.Location`. `interface.location_of` chooses the implementation:

- `local.LocalWorktree` looks at the files and the branch.
- `remote.RemoteWorktree` asks the host, or goes by what was last fetched from it.

An operation that runs wholly where the worktree is, such as `ready` or `send`, does not use this package. It is marked
`@relayed` (see `operations.hosts.relayed`).
"""
