"""The files that woodlot itself keeps. This package may use `system` and `model`.

`home.Home` knows the paths in the fleet folder. `registry.Registry` holds every feature's record, and is the source of
truth. A change takes the registry's lock and replaces its file. It then updates what is derived from the records: the
hook's index (`guard_index`), the status files (`status_files`), the copies in each repository (`record_copies`), and
the logs of events and history (`event_log`).

`feature_files.FeatureFiles` is a feature's own folder. Most other modules own one kind of file, which they read and
write through `json_file.JsonFile`. `damage` deals with files that cannot be read, and `migrate` with those that an
earlier release wrote.
"""
