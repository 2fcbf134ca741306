"""BuildReport and its sections."""
