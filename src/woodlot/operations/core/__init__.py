"""What every operation stands on: who is calling, what they may do, the registry and the locks.

It may use no other package of `operations`.
"""
