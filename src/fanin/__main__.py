from fanin.cli import main

main()
