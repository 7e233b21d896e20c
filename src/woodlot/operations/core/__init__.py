"""What every operation is built on: who is calling, what they may do, the registry and the locks.

1. A front end describes its caller in a `Context`, and makes a `Fleet` of it. The fleet gives access to the registry
   and the locks, and collects warnings.
2. It calls a function that is declared with `@operation` or `@query`. The decorator identifies the `Caller`, a person
   or an agent, and refuses what that caller may not do.
3. `lookup` turns a name into a feature. `Fleet.working_on` locks that feature, and a `Workspace` gives access to its
   worktree, settings and files.
4. The operation changes the record with `Fleet.update`. It may leave a message for the agent (`outbox`), and start the
   supervisor (`wake`) to deliver it.

This package may use no other package of `operations`.
"""
