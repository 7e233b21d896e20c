"""What woodlot measures about a change, and how it turns runs of the tests into findings. All of it is pure.

- `files` is a tree's files, and `change` sorts the changed ones into source, tests, the check's files and the rest.
  `check_reach` and `check_settings` find what the check runs or is configured by.
- `check_changes` and `dependencies` give the findings that need no run.
- `runs` is the result of one run of the check. `test_reports` and `coverage_reports` read it from the runners' reports.
- `mixed_trees` plans the two trees that take the tests from one side of the change, and the source from the other.
- `missing_tests`, `old_tests`, `new_tests` and `changed_lines` each compare runs, and give a `Part` of the evidence.
- `result` is the `Evidence` that people see.
"""
