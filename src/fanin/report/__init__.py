"""What users are told about a model."""
