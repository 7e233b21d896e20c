"""Working out what a shell command would do, without running it. What cannot be told is taken to have no
effect.

`walk.effects_of` is the way in, and returns a list of `Effect`s for the guard to check. Its steps are:

1. `syntax` parses the script with tree-sitter.
2. `walk` follows its control flow, and keeps the current folder and the variables in a `State`.
3. `words` expands each command's words. A part that cannot be known becomes `UNKNOWN`.
4. `programs` looks the command up in `file_tools`, `git_commands`, `process_commands`, `wrappers` and `tasks`, or
   else tries `unknown_programs`. These record its effects, and `outputs` predicts what it prints.

`reading` answers the opposite question: whether a command is certainly harmless. `kinds` says which commands count as
the same, for what an agent may run without asking.
"""
