import pytest

from heri_builders.text.languages import detect

ENGLISH, LOCAL, OTHER = [True, False, False], [False, True, False], [False, False, True]


@pytest.mark.parametrize(
    ("local", "sentence", "expected"),
    [
        ("it", "The old bridge over the river", ENGLISH),
        ("it", "La chiesa di San Francesco", LOCAL),
        ("it", "Der alte Garten im Winter", OTHER),
        ("it", "Αυτός είναι ένας κήπος", OTHER),
        ("it", "Tämä on kaunis puutarha", OTHER),
        ("fi", "Tämä on kaunis puutarha", LOCAL),
        ("zh", "拙政园", LOCAL),
        ("zh", "とても美しい庭です", OTHER),
        ("ja", "清水寺", LOCAL),
        ("no", "Den gamle kirken ligger ved sjøen", LOCAL),
        ("en", "The old bridge over the river", [True, True, False]),
        ("en", "La chiesa di San Francesco", OTHER),
    ],
)
def test_flags(local, sentence, expected):
    assert detect([sentence], local)["flags"].tolist() == [expected]
