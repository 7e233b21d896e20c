"""All that differs between Linux and macOS.

`current.py` says which of them this is, and no module outside this package asks. Each other module offers one
service in the same form on both.
"""
