"""One file a command. Those that need torch import it when they run, so that `--help` is quick."""
