from woodlot.cli.main import main

main()
