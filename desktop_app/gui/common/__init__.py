"""What the everyday pages and the training pages both need."""
