from sonorant.cli.app import main

main()
