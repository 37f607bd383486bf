"""The checks that span several of a city's files."""

from collections.abc import Iterator

from heri_validation.alignment import check_text
from heri_validation.contents import Contents
from heri_validation.findings import Finding
from heri_validation.matrices import check_against_posts, check_union
from heri_validation.splits import check_city_splits


def check_city(contents: Contents) -> Iterator[Finding]:
    yield from check_text(contents)
    yield from check_city_splits(contents)
    yield from check_union(contents)
    yield from check_against_posts(contents)
