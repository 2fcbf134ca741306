"""The subcommands of egopass."""
