"""What users call: the Luigi goals and the egopass command."""
