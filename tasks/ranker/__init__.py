"""The ranker, and the history of a recording that it goes by."""
