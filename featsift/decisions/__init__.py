"""From a selector's result to a `Selection`: a verdict on every feature, and the warnings."""
