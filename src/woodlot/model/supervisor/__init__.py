"""The decisions of the supervisor, the background process that watches over agents.

On each round, the supervisor collects a `decisions.Observation` of a feature, and `decisions.next_actions` turns it
into a list of `Action`s. The supervisor does the quick ones itself, and starts a process for each slow one.
`jobs.Job` names those processes, and every other kind that woodlot starts in the background.

`installs` decides whether a newly installed woodlot should take over from the supervisor that is running.
"""
