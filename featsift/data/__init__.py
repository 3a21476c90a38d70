"""Where data enters and where splits are made: the two places that every stage goes through."""
