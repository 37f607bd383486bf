"""One module for each `heri` command, named after it, with a function `command`."""
