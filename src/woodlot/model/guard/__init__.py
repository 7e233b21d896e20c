"""The rules and the data that the hook shares with the rest of woodlot, to guard what agents do.

The hook runs before every tool call of an agent, so these modules import almost nothing.

Each write of the registry also writes an index, with an `index_entry.Entry` for each unfinished feature. The hook
reads that index, finds the feature that its caller holds with `index_entry.held_by`, and asks `permissions.refusal`
whether that caller may run a command. Every operation makes the same check again when it is called.
"""
