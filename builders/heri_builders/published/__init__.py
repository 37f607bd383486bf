"""Converting files in the published layouts into a release's parts."""
