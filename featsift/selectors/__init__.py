"""Whatever ranks or chooses features: one method a module."""
