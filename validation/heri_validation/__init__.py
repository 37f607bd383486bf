"""Checks of a release or of published files against their spec."""
