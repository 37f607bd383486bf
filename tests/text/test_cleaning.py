import pytest
from hypothesis import given
from hypothesis import strategies as st

from heri_builders.text.cleaning import Cleaner, count_words, join_sentences, post_sentences
from heri_builders.text.posts import RawText
from heri_spec.rules.leads import as_quoted


def revised(title="", description="", tags=()):
    return join_sentences(post_sentences(title, description, tags))


def test_description_then_title_then_tags():
    assert revised(
        "Piazza Grande", "A fair is held here. Wow!", ["città", "2019", "città", "西湖"]
    ) == ("A fair is held here. Wow! It has title of Piazza Grande. It has tags of città, 西湖")


@pytest.mark.parametrize(
    ("description", "expected"),
    [
        ("<b>The old</b> gate &amp; wall<br>by the river", "The old gate & wall. by the river"),
        ("<p>One two three</p><p>four five six</p>", "One two three. four five six"),
        ("The old gate<script>var a = 1 + 2</script>", "The old gate"),
        ("I <3 this old gate, 2 < 3", "I <3 this old gate, 2 < 3"),
        ("苏州的园林很美。好。拙政园最大！", "苏州的园林很美。 好。 拙政园最大！"),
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
        "Canon EOS 5D",
        "iPhone 12",
        "IMG_2517",
        "dsc01098.jpg",
        "PXL_20210101_123456789",
        "20180921_101500",
        "3F2504E0-4F89-11D3-9A0C-0305E82C3301",
        "JAK_5808",
        "P1020304.JPG",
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
        "@élodie_müller",
        "@e\u0301lodie",
        "＠fullwidth_user",
        "@anna-rossi-photo",
        "@anna.o'neill",
        "@an\u00adna",
        "@Анна_Росси",
        "@摄影师小王",
        "@anna@social.example",
        "%40anna",
        "Instagram: anna_rossi",
        "IG @ anna_rossi",
        "anna_rossi@instagram",
        "43°28′03.2″N 11°53′06.1″E",
        "N43° 28.053 E11° 53.102",
        "微信：anna1990",
        "anna%40example.org",
        "anna＠example.org",
        "anna @ example.org",
        "anna.rossi[at]example[dot]org",
        "anna (at) example.org",
        "anna at example dot org",
        "+39 0575 555012",
        "+31 (0)20-555 0123",
        "(+86) 138 0013 8000",
        "0039.0575.555012",
        "(212) 555-0123",
        "212.555.0123",
        "555-0123",
        "06 39 98 12 34",
        "06.39.98.12.34",
        "030/2312 5000",
        "612 345 678",
        "13800138000",
        "138-2018-1999",
        "020\u00a07946\u00a00123",
        "０９０－１２３４－５６７８",
        "٠٥٠١٢٣٤٥٦٧",
        '<a href="https://www.flickr.com/photos/someone/">Some One</a>',
        '<a href="//commons.wikimedia.org/wiki/User:Someone">Someone</a>',
    ],
)
def test_addresses_and_user_ids_go_from_every_field(private):
    text = f"The gate {private} at dawn"
    assert revised(text, text, [private]) == "The gate at dawn. It has title of The gate at dawn"
    assert join_sentences(Cleaner().text(text)) == "The gate at dawn"


def test_a_handle_goes_where_it_is_glued_to_other_words():
    assert revised(description="The gate by#tag@glued_handle at dawn") == "The gate by#tag at dawn"


@pytest.mark.parametrize(
    "caption",
    [
        "12th century pagoda, a masterpiece of Song architecture.",
        "1000年历史的虎丘塔是宋代建筑的典范。",
        "Giardino meraviglioso",
        "Duomo",
        "Olympus seen from the sea",
        "Sony Center 2019",
    ],
)
def test_only_the_papers_rule_drops_what_is_short_or_begins_like_noise(caption):
    assert revised(description=caption) == caption
    assert not Cleaner("paper").text(caption)


@pytest.mark.parametrize(
    "caption",
    [
        "Photo by the old city wall",
        "Photo by night",
        "See our Lady of the Rosary in the apse",
        "AD1250",
        "AD1250-1300, the nave",
        "The wall, built 514-1860",
        "The wall (514-1860 AD)",
        "城墙（公元514-1860）",
    ],
)
def test_what_only_looks_like_a_credit_a_file_or_a_phone_number_stays(caption):
    assert revised(description=caption) == caption


@pytest.mark.parametrize(
    "noise",
    [
        "Photo by anna rossi",
        "Photo by the talented Anna Rossi",
        "Photo by the_wanderer",
        "Photo by night.owl",
        "See our ladybird shop",
        "AD1250.JPG",
        "AD_1250",
        "514-1860",
    ],
)
def test_its_lookalikes_still_go(noise):
    assert revised(description=noise) == ""


def test_a_phone_number_near_a_word_for_years_still_goes():
    assert revised(description="Built long ago, call 514-1860") == "Built long ago, call"
    assert revised(description="Built 555-0123") == "Built"


def test_the_words_after_a_file_name_stay():
    assert revised("IMG_2517 Duomo", "DSC01098.JPG - the nave") == "the nave. It has title of Duomo"
    assert not Cleaner("paper").post("IMG_2517 Duomo", "DSC01098.JPG - the nave", ())


@pytest.mark.parametrize(
    "number",
    [
        "1914-1918",
        "(1606 – 1669)",
        "960-1279",
        "1607-11",
        "1250/1300/1350",
        "2018-09-21 14:30",
        "21.09.2018",
        "9/21/2018",
        "1.7.21 - 30.9.21",
        "20180921",
        "65 000 000",
        "1 250 300",
        "@ 50 m",
    ],
)
def test_dates_years_and_amounts_are_no_phone_numbers(number):
    assert revised(description=f"The gate {number} at dawn") == f"The gate {number} at dawn"


@pytest.mark.parametrize(
    ("raw", "cleaning", "reason"),
    [
        (RawText(), "gentle", ""),
        (RawText(title="IMG_1", tags=("gate",)), "gentle", ""),
        (RawText(title="IMG_1", description="Nikon D750"), "gentle", "camera file_name"),
        (RawText(ready="@anna"), "gentle", "contact_details"),
        (RawText(tags=("geo:lat=43.46712",)), "gentle", "contact_details"),
        (RawText(ready="© Anna"), "gentle", "advert_or_credit"),
        (RawText(ready="❤️ 2019"), "gentle", "no_words"),
        (RawText(ready="<br>"), "gentle", "no_words"),
        (RawText(ready="Old gate"), "paper", "too_short"),
        (RawText(ready="12th century gate"), "paper", "begins_with_number"),
    ],
)
def test_an_emptied_text_has_its_reasons(raw, cleaning, reason):
    assert raw.cleaned(cleaning).why_emptied == reason


@pytest.mark.parametrize(
    "private",
    [
        "43.46712, 11.88345",
        "43.4671,11.8834",
        "-33.8568 151.2153",
        "43.46712°N 11.88345°E",
        "43,46712 11,88345",
        "© Mario Rossi",
        "(Photo: Mario Rossi)",
    ],
)
def test_decimal_degrees_and_closing_credits_go(private):
    assert (
        revised(description=f"The gate of 05.2019 {private}").strip(" ,") == "The gate of 05.2019"
    )


def test_a_quoted_post_has_only_its_authors_words():
    text = revised("Duomo", "At dawn", ["church", "tower"])
    assert as_quoted(text) == "At dawn. Duomo. Tags: church, tower"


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
    assert Cleaner().text(join_sentences(sentences)) == [
        sentences[0]._replace(words="A quiet garden in the rain."),
        sentences[1]._replace(words="艺圃."),
        sentences[2],
    ]


@given(st.text(), st.text(), st.lists(st.text(), max_size=3))
def test_any_text_becomes_one_line_without_empty_sentences(title, description, tags):
    sentences = post_sentences(title, description, tags)
    assert all(sentence.words for sentence in sentences)
    assert len(join_sentences(sentences).splitlines()) <= 1
