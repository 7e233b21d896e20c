"""All that differs between Linux and macOS.

`current.py` says which of them this is, and no module outside this package asks. Each other module offers one
service in the same form on both.

The sandbox is the largest difference. `sandbox.py` is its one interface, with `bubblewrap.py` and `seatbelt.py` as the
back ends that turn a `Policy` into a command line.
"""
