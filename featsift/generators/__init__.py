"""Which new features to try. `featsift.features` says how each is computed."""
