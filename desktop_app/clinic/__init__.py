"""What users do: train, diagnose, validate and update; the model file; the library."""
