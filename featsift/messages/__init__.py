"""The wording of every verdict and warning. Nothing here imports a numerical library."""
