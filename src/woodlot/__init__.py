"""woodlot's interface is its command line. Every module here is private and may change in any release."""

__version__ = "0.3.0"
