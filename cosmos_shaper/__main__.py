from cosmos_shaper.cli.app import main

main()
