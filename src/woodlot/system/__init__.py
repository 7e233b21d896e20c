"""The programs and operating-system services that woodlot drives.

It may use `model`.
"""
