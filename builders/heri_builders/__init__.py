"""Published files or raw sources in, a release out."""
