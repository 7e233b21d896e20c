"""The hook that an agent's client runs before each tool call, and at other events of a session.

It guards the call, logs the agent's activity, and brings back messages and a person's answers. One run goes:

1. `main` reads the client's JSON payload, which `dialects` turns into an `Event`.
2. `Session` reads the index of features, and finds the one that the caller holds.
3. `guard` checks a tool call against `file_rules`. For a shell command, `shell` first works out what it would
   do, and `command_rules` checks that. A dialog goes to `dialog` instead.
4. `reports` logs the event, and `dialects` words the reply.

The usual path imports only `json`, `os` and small modules that do the same, and starts no process. Everything
else is imported where it is needed, and rare events are handed to the rest of woodlot through
`background_calls`.
"""
