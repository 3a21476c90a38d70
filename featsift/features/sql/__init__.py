"""The parts of the SQL back end. `featsift.features.to_sql` puts them together."""
