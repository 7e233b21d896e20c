"""The rules that keep an agent and its scripts away from what is not theirs.

Before a process starts, `isolation` cleans the environment that it inherits, and a `policy.Policy` lists what its
sandbox lets it read and write. After a command has run, `refused_writes` finds in its output the paths that the
sandbox kept it from writing. `secrets` masks tokens and passwords in text that leaves the machine.

`operations.sandbox` builds the policy for a feature and applies it.
"""
