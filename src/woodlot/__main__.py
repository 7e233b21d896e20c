"""The entry point of `python -m woodlot`."""

from woodlot.cli.main import main

main()
