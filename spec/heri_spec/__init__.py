"""What a release is: specs, the on-disk format, the factored graph and the file readers."""

from heri_spec.errors import HeriError

__all__ = ["HeriError"]
