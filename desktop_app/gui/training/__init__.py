"""The pages that lead from a spreadsheet to a validated model."""
