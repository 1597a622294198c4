from tacit.cli.main import main

main()
