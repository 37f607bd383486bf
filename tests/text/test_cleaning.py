import pytest
from hypothesis import given
from hypothesis import strategies as st

from heri_builders.text.cleaning import count_words, join_sentences, post_sentences, text_sentences


def revised(title="", description="", tags=()):
    return join_sentences(post_sentences(title, description, tags))


def test_description_then_title_then_tags():
    assert revised(
        "Piazza Grande", "A fair is held here. Wow!", ["città", "2019", "città", "西湖"]
    ) == ("A fair is held here. It has title of Piazza Grande. It has tags of città, 西湖")


@pytest.mark.parametrize(
    ("description", "expected"),
    [
        ("<b>The old</b> gate &amp; wall<br>by the river", "The old gate & wall. by the river"),
        ("<p>One two three</p><p>four five six</p>", "One two three. four five six"),
        ("The old gate<script>var a = 1 + 2</script>", "The old gate"),
        ("I <3 this old gate, 2 < 3", "I <3 this old gate, 2 < 3"),
        ("苏州的园林很美。好。拙政园最大！", "苏州的园林很美。 拙政园最大！"),
        ("วัดพระแก้ว", "วัดพระแก้ว"),
        ("La citta\u0300 di Arezzo è bella", "La città di Arezzo è bella"),
        ("Church of St. Mark by J. Sansovino", "Church of St. Mark by J. Sansovino"),
        ("The canal is 3.5 km long", "The canal is 3.5 km long"),
        ("Piazza S.Marco/Venezia di notte", "Piazza S.Marco/Venezia di notte"),
        ("Canonica di San Pietro", "Canonica di San Pietro"),
        ("Images of the old town", "Images of the old town"),
        ("A \x00lone \ud83d surrogate", "A lone surrogate"),
    ],
)
def test_real_words_survive(description, expected):
    assert revised(description=description) == expected


@pytest.mark.parametrize(
    "noise",
    [
        "Nikon D750 with a wide lens",
        "OLYMPUS DIGITAL CAMERA",
        "IMG_2517 from the trip",
        "DSC01098 from the trip",
        "JAK_5808",
        "P1020304.JPG",
        "20180921 in the old town",
        "Follow me on the web",
        "© All rights reserved",
        "*** --- ***",
    ],
)
def test_noise_goes_from_titles_and_descriptions(noise):
    assert revised(noise, f"{noise}\nThe bridge at dawn") == "The bridge at dawn"


@pytest.mark.parametrize(
    "private",
    [
        "https://example.org/a?b=c.d",
        "HTTP://EXAMPLE.ORG",
        "www.example.travel",
        "blog.example.museum/page/1",
        "example.com",
        "some.one+x@example.co.uk",
        "josé@exämple.org",
        "one&#64;example.org",
        "12345678@N05",
        "12345678%40N05",
        "@some_one",
        '<a href="https://www.flickr.com/photos/someone/">Some One</a>',
        '<a href="//commons.wikimedia.org/wiki/User:Someone">Someone</a>',
    ],
)
def test_addresses_and_user_ids_go_from_every_field(private):
    text = f"The gate {private} at dawn"
    assert revised(text, text, [private]) == "The gate at dawn. It has title of The gate at dawn"
    assert join_sentences(text_sentences(text)) == "The gate at dawn"


def test_an_address_does_not_take_its_neighbours_along():
    assert revised(description="请联系one@example.org了解园林，见https://example.org。很漂亮") == (
        "请联系 了解园林，见 。 很漂亮"
    )


def test_tags_that_flickr_has_normalised_are_private_too():
    tags = ["12345678n05", "httpwwwexampleorg", "geo:lat=43.46712", "duomo"]
    assert revised(tags=tags) == "It has tags of duomo"


def test_words_are_counted_in_any_script():
    assert count_words("Lion Grove - 狮子林, città") == 6


def test_an_earlier_revised_text_is_left_as_it_is():
    sentences = post_sentences("艺圃", "A quiet garden in the rain", ["china", "garden"])
    assert text_sentences(join_sentences(sentences)) == [
        sentences[0]._replace(words="A quiet garden in the rain."),
        sentences[1]._replace(words="艺圃."),
        sentences[2],
    ]


@given(st.text(), st.text(), st.lists(st.text(), max_size=3))
def test_any_text_becomes_one_line_without_empty_sentences(title, description, tags):
    sentences = post_sentences(title, description, tags)
    assert all(sentence.words for sentence in sentences)
    assert len(join_sentences(sentences).splitlines()) <= 1
