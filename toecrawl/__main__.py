from toecrawl.cli import main

main()
