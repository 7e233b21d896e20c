"""What an agent runs before every tool call.

Its usual path imports only `json`, `os` and small modules that do the same, and starts no process.
"""
