"""The stages that follow the play."""
