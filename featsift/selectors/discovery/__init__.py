"""`discoveries`: which columns matter given all the others, at a false discovery rate."""
