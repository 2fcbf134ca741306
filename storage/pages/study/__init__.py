"""The page of the human study."""
