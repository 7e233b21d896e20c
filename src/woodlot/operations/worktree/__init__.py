"""One feature's files: setting them up, running scripts among them, saving them and measuring their change.

It may use `repository` and `core`.
"""
