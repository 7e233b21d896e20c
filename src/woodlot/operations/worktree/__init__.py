"""One feature's files: setting them up, running scripts among them, and saving them.

It may use `repository` and `core`.
"""
