import pytest

from tests.review.cities import revise


@pytest.fixture(scope="session")
def city(small_city, tmp_path_factory):
    """The small city as `revise` writes it, so that a revision differs only where it is told to."""
    return revise(small_city, tmp_path_factory.mktemp("review") / "city")
