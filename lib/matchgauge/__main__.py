from matchgauge.cli import main

main()
