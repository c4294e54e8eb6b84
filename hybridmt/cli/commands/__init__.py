"""The subcommands: for each, one function that declares its arguments and one that runs it."""
