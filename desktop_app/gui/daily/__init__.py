"""The pages of everyday use: the library, diagnosing, the history, and learning from outcomes."""
