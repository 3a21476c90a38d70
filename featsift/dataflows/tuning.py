"""A tuned model on the selected features."""
