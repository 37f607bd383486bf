"""A seeded, synthetic city of any size. No post in it is real."""

from heri_builders.demo.city import write_demo

__all__ = ["write_demo"]
