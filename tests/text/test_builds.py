"""What a whole build makes of people's words."""

import pandas as pd

from heri_builders.pipeline import build
from heri_datasets.report.maps import class_map
from tests.pipeline.cities import load, make_post, write_table

CAPTIONS = [
    "12th century pagoda, a masterpiece of Song architecture.",
    "Giardino meraviglioso",
    "IMG_0042.JPG",
    "@élodie_müller +39 0575 555012",
    "",
    "The gate, by ＠fullwidth_user for anna%40example.org",
]


def built(project, captions, column="description", **recipe):
    posts = [make_post(n) | {"description": "", column: text} for n, text in enumerate(captions)]
    write_table(project.recipe.with_name("posts.csv"), posts)
    project.write_recipe(publish={"text": True}, **recipe)
    result = build(project.recipe, overwrite=True)
    return result, load(result.folder)


def test_a_build_keeps_words_and_lists_the_texts_that_it_emptied(table_city):
    result, city = built(table_city, CAPTIONS)
    assert city.posts["text"].dropna().tolist() == [*CAPTIONS[:2], "The gate, by for"]
    listing = result.set_aside_file.with_name("emptied_texts.csv")
    assert f"Texts that cleaning emptied: 2, all listed in {listing}" in str(result)
    assert pd.read_csv(listing)[["id", "reason"]].to_numpy().tolist() == [
        ["post-0002", "file_name"],
        ["post-0003", "contact_details"],
    ]

    result, city = built(table_city, CAPTIONS, rules="paper")
    assert city.has_text.tolist() == [False] * 5 + [True]
    assert pd.read_csv(listing)["reason"][:2].tolist() == ["begins_with_number", "too_short"]


def test_texts_that_were_cleaned_differently_are_in_another_space(table_city):
    gentle = built(table_city, CAPTIONS)[1].feature_spaces
    _, city = built(table_city, CAPTIONS, rules={"cleaning": "paper"})
    assert city.feature_spaces["text"] != gentle["text"]
    assert city.feature_space.rules == {"repeated_text": "all"}  # As 0.1.0 wrote it.


def test_only_the_models_read_a_title_with_its_lead(table_city):
    titles = ["A masterpiece of sculpture", "A brilliant fresco"]
    _, city = built(
        table_city, titles, "title", rules={"value_confidence": 0, "value_agreement": 0}
    )
    quoted = [layer.example[1] for layer in class_map(city, "values").layers if layer.example]
    assert quoted
    assert set(quoted) <= set(titles)
    assert city.posts["text"].tolist() == titles
    assert city.table("Textual_Features")["revised_text"][0] == f"It has title of {titles[0]}"


def test_the_default_labellers_train_nothing_and_label_only_heritage(table_city, tmp_path, capsys):
    captions = {
        "The temple is a masterpiece of ancient architecture.": True,
        "La palude ospita uccelli rari e minacciati.": True,
        "Eating a sandwich at my desk": False,
        "我的小狗在沙发上玩球。": False,
        "It has tags of vienna, austria, nikon": False,
    }
    posts = [make_post(n) | {"text": text} for n, text in enumerate(captions)]
    write_table(table_city.recipe.with_name("posts.csv"), posts)

    def labels(rules):
        table_city.write_recipe(models={}, rules=rules)
        result = build(table_city.recipe, overwrite=True, cache_dir=tmp_path / "cache")
        return load(result.folder).table("Value_Labels")

    default = labels("default")
    assert default["labelled"].tolist() == list(captions.values())
    assert (default["relevance"] > 0.5).tolist() == list(captions.values())
    assert default["max_1_col"][1] == "Criteria x"
    assert not (tmp_path / "cache/value_classifiers").exists()
    assert "Training" not in capsys.readouterr().err
    # Without these two thresholds, only the default rules still ask for relevance.
    lax = {"value_confidence": 0, "value_agreement": 0}
    assert labels(lax)["labelled"].tolist() == list(captions.values())
    assert labels(lax | {"base": "paper"})["labelled"].all()
