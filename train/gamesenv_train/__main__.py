from gamesenv_train.cli import main

main()
