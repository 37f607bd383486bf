"""A transformer over the grid of a CNN and the words in a scene."""
