"""Finished artifacts on disk, from which a later run resumes."""
