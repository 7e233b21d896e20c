"""The pure parts of a check, which is a run of the project's validation command.

Before a check, `toolchains` detects the set-up and validation commands of a repository that has no config.
`named_paths` finds the outside files that a command depends on, and `digest` makes the key under which a result is
reused. For a check on another machine, `runner_job` writes the script and reads its output.

After a check, `test_output` reads the totals and the names of the failed tests. `status` combines all the runs of a
request's check into the `CheckStatus` that people are shown.
"""
