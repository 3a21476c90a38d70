"""Cross-validation: the evaluator, the test for signal, and nested evaluation."""
