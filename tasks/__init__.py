"""Luigi tasks. They wire: read with storage, compute with models, write with storage."""
