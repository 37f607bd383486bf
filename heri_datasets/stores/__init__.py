"""The cache: parts converted on first use, and whole releases made on first use."""
