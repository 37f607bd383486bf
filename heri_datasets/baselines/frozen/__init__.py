"""A small head on cached embeddings."""
