"""Images to features and heritage attributes."""
