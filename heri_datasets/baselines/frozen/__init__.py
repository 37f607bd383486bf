"""A small head on cached embeddings, and what every classifier of images shares."""
