"""Operations on a repository as a whole. This package may use only `core`.

`init` gets a repository ready: it requires that its configured commands have been accepted (`trust`), installs
woodlot's hooks (`agent_hooks`), and writes a config if there is none. Creating a feature takes the first two steps
too, so `init` is optional. `uninstall` removes what they added.

`base_branch.Base` says where a new feature starts and where it will land. `base_branch` resolves it from a git ref,
and `stacks` from another feature. `fetch` updates a remote's branch, and `forge` returns the forge that has the
repository's pull requests and issues.
"""
