"""The commands that people and agents type.

It may use all but `background` and `hook`, and reaches `operations` only through what they declare.
"""
