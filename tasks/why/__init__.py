"""The stages of RunWhy."""
