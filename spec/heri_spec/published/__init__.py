"""Readers of the two layouts in which Heri-Graphs was published: CSV and NumPy."""
