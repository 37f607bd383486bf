"""Models that predict the value and attribute labels of a Heri-Graphs city."""
