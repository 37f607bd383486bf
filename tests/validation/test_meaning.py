"""Defects that leave every file well formed, and odd cities that have none."""

import numpy as np
import pytest
from scipy import sparse

from heri_builders.cities.area import Area
from heri_builders.cities.labels import attribute_label_table
from heri_builders.cities.links import spatial_links, temporal_links
from heri_builders.streets import travel_times
from heri_datasets import Links, Multigraph, export, forget, load_dataset
from heri_validation import validate
from tests.pipeline.cities import CENTRE, write_streets
from tests.published import edit_csv, make_city
from tests.validation.releases import error_codes, rewritten

MEANING_CODES = (
    *("huge-features", "flat-features", "repeated-features", "repeated-photo", "unset-flags"),
    *("misplaced-posts", "spatial-mismatch", "temporal-mismatch"),
)
SHARES = pytest.mark.parametrize("share", [1, 0.2])
AREA = Area(**CENTRE, radius_km=2)


def load(folder):
    return load_dataset("heri_graphs", data_dir=folder)


def some(count, share):
    return np.random.default_rng(1).permutation(count)[: int(count * share)]


def changed_in(values, rows, change):
    values = np.array(values)
    values[rows] = change(values[rows])
    return values


def shuffled(values):
    return np.random.default_rng(2).permutation(values)


def with_links(city, **links):
    return {"graph": Multigraph(**dict(city.graph.links) | links)}


def placed(city, folder, streets="none", decimals=3, spread=0.006, **rules):
    """The city in Arezzo, with spatial links made from exact places as a build makes them."""
    rng, rules = np.random.default_rng(0), city.rules.changed(**rules)
    sights = rng.uniform(-spread, spread, (len(city) // 4 + 1, 2))
    offsets = sights[rng.integers(len(sights), size=len(city))]
    lat, lon = (offsets + rng.normal(0, 0.0002, offsets.shape) + [AREA.lat, AREA.lon]).T
    if streets != "none":
        corner = AREA.lat - 0.0048, AREA.lon - 0.0048
        streets = write_streets(folder.with_suffix(".osm"), *corner, streets, 0.0096 / streets)
    cache = folder.with_suffix(".cache")
    travel = travel_times(lat, lon, streets=streets, area=AREA, rules=rules, cache=cache)
    rewritten(
        city,
        folder,
        header={"rules": rules, "provenance": {"centre": CENTRE, "radius_km": AREA.radius_km}},
        Posts=lambda data: data.changed(lat=lat.round(decimals), lon=lon.round(decimals)),
        **with_links(city, spatial=spatial_links(travel.nodes, travel.times, rules)),
    )
    return load(folder)


@pytest.fixture(scope="module")
def city(tmp_path_factory):
    return make_city(tmp_path_factory.mktemp("meaning") / "city", 400)


@pytest.fixture(scope="module")
def towns(city, tmp_path_factory):
    folder = tmp_path_factory.mktemp("towns")
    return {
        "lines": placed(city, folder / "lines"),
        "streets": placed(city, folder / "streets", streets=24),
        "exact": placed(city, folder / "exact", streets=24, decimals=7),
    }


@pytest.fixture(params=["lines", "streets", "exact", "suzhou"])
def town(request, towns):
    if request.param in towns:
        return towns[request.param]
    request.getfixturevalue("real_mirror")
    return load_dataset("heri_graphs", "suzhou").available()


@SHARES
@pytest.mark.parametrize("table", ["Visual_Features", "Textual_Features"])
@pytest.mark.parametrize(
    ("code", "change"),
    [
        ("flat-features", lambda rows: rows * 0),
        ("flat-features", lambda rows: rows * 0 + 0.5),
        ("flat-features", lambda rows: rows * 1e-6),
        ("huge-features", lambda rows: rows * 1000),
        ("huge-features", lambda rows: rows * 1e30),
        ("repeated-features", lambda rows: rows * 0 + np.nanmean(rows, axis=0)),
    ],
)
def test_features_that_no_model_gives(city, tmp_path, code, change, table, share):
    def plant(data):
        rows = some(len(data), share)
        return data.changed(embedding=changed_in(data["embedding"], rows, change))

    (found,) = validate(rewritten(city, tmp_path / "city", **{table: plant})).errors
    assert (found.code, found.file) == (code, "features/x.npy")
    planted = np.isin(np.arange(len(city)), some(len(city), share))
    assert found.count == (planted & (city.has_text | (table == "Visual_Features"))).sum()


@SHARES
@pytest.mark.parametrize("blocks", [["scenes"], ["embedding", "scenes", "scene_attributes"]])
def test_one_photos_features_on_many_posts(city, tmp_path, blocks, share):
    def plant(data):
        rows = some(len(data), share)
        return data.changed(**{b: changed_in(data[b], rows, lambda v: v[0]) for b in blocks})

    folder = rewritten(city, tmp_path / "city", Visual_Features=plant)
    assert error_codes(folder) == {"repeated-features"}


def test_features_are_compared_across_batches_and_in_published_files(city, tmp_path, monkeypatch):
    monkeypatch.setattr("heri_validation.parts.ROWS_PER_BATCH", 7)
    rows = some(len(city), 0.2)
    folder = rewritten(
        city,
        tmp_path / "city",
        Visual_Features=lambda d: d.changed(
            embedding=changed_in(d["embedding"], rows, lambda v: v[0])
        ),
    )
    assert [found.count for found in validate(folder).errors] == [len(rows)]
    export(load(folder), tmp_path / "numpy", "numpy")
    assert [found.count for found in validate(tmp_path / "numpy").errors] == [len(rows)]


def copied(city, folder, rows, id_columns):
    """These rows of the tables, under the city's own IDs."""
    changes = {
        table: lambda data, column=column: data.take(rows).changed(**{column: city.ids})
        for table, column in id_columns.items()
    }
    return validate(rewritten(city, folder, header={"split_scheme": "custom"}, **changes))


@pytest.mark.parametrize("texts", [1, 3])
def test_much_repeated_text_passes(city, tmp_path, texts):
    rows = np.arange(len(city))
    rows[city.has_text] = np.resize(rows[city.has_text][:texts], city.has_text.sum())
    tables = {"Textual_Features": "index", "Value_Labels": "index"}
    report = copied(city, tmp_path / "city", rows, tables)
    assert {found.severity for found in report.findings} == {"info"}


def test_pairs_of_one_photo_are_a_fault_only_if_their_labels_differ(city, tmp_path):
    rows = np.arange(len(city)) // 2 * 2
    tables = {"Visual_Features": "ID", "Attribute_Labels": "ID"}
    assert copied(city, tmp_path / "posted twice", rows, tables).ok
    report = copied(city, tmp_path / "features alone", rows, {"Visual_Features": "ID"})
    assert {found.code for found in report.errors} == {"repeated-features"}


def test_a_placeholder_photo_and_unset_flags_are_warnings(city, tmp_path):
    rows = changed_in(np.arange(len(city)), some(len(city), 0.2), lambda rows: rows[0])
    report = copied(city, tmp_path / "a", rows, {"Visual_Features": "ID", "Attribute_Labels": "ID"})
    assert (report.ok, report.findings[0].code) == (True, "repeated-photo")
    folder = rewritten(
        city, tmp_path / "b", Textual_Features=lambda d: d.changed(languages=d["languages"] * 0)
    )
    assert (validate(folder).ok, validate(folder).findings[0].code) == (True, "unset-flags")


def moved(share, change):
    def plant(data):
        places = np.column_stack([data["lat"], data["lon"]])
        lat, lon = changed_in(places, some(len(data), share), change).T
        return data.changed(lat=lat, lon=lon)

    return {"Posts": plant}


@SHARES
@pytest.mark.parametrize(
    ("code", "change"),
    [
        ("spatial-mismatch", shuffled),
        ("spatial-mismatch", lambda places: places[0]),
        ("misplaced-posts", lambda places: places[:, ::-1]),
        ("misplaced-posts", lambda places: places * [-1, 1]),
        ("misplaced-posts", lambda places: 0),
    ],
    ids=["shuffled", "one-spot", "swapped", "southern", "zero"],
)
def test_wrong_coordinates(town, tmp_path, code, change, share):
    assert code in error_codes(rewritten(town, tmp_path / "city", **moved(share, change)))


@SHARES
def test_shuffled_spatial_groups(town, tmp_path, share):
    links = town.graph["spatial"]
    groups = changed_in(links.groups, some(len(town), share), shuffled)
    changes = with_links(town, spatial=Links(groups, links.kernel))
    assert error_codes(rewritten(town, tmp_path / "city", **changes)) == {"spatial-mismatch"}


def test_one_spatial_group_for_a_whole_town(town, tmp_path):
    changes = with_links(town, spatial=Links(np.zeros(len(town), int), np.eye(1)))
    assert error_codes(rewritten(town, tmp_path / "city", **changes)) == {"spatial-mismatch"}


@pytest.mark.parametrize("defect", ["renumbered", "unlinked"])
def test_a_spatial_kernel_that_is_not_the_groups(town, tmp_path, defect):
    groups, kernel = town.graph["spatial"].groups, town.graph["spatial"].kernel
    order = shuffled(np.arange(kernel.shape[0]))
    kernel = kernel[order][:, order] if defect == "renumbered" else sparse.eye_array(len(order))
    changes = with_links(town, spatial=Links(groups, kernel))
    assert error_codes(rewritten(town, tmp_path / "city", **changes)) == {"spatial-mismatch"}


@SHARES
def test_shuffled_coordinates_in_a_compact_city(small_city, tmp_path, share):
    folder = rewritten(small_city, tmp_path / "city", **moved(max(share, 0.3), shuffled))
    assert error_codes(folder) == {"spatial-mismatch"}


@pytest.mark.parametrize("posts", [1, 2, 9, 150])
@pytest.mark.parametrize(
    "how",
    [
        {},
        {"spread": 0.0002},
        {"streets": 24, "spread": 0.012},
        {"streets": 3},
        {"streets": 3, "decimals": 7},
        {"streets": 24, "travel": "car", "travel_limit_seconds": 20},
        {"streets": 24, "travel_limit_seconds": 20, "decimals": 7},
        {"travel_limit_seconds": 1200},
    ],
    ids=str,
)
def test_built_places_pass(tmp_path, how, posts):
    how = how if posts > 9 else how | {"spread": min(how.get("spread", 1), 0.004)}
    town = placed(make_city(tmp_path / "demo", posts), tmp_path / "town", **how)
    assert validate(town.store.folder).errors == []


def test_sound_towns_and_their_parts_pass(town, tmp_path):
    town.save(tmp_path / "whole")
    assert validate(tmp_path / "whole").errors == []
    lat = town.posts["lat"].to_numpy()
    busiest = np.bincount(town.owners).argmax()
    kept = [lat > np.quantile(lat, 0.9), town.owners == busiest, some(len(town), 0.05)]
    for number, rows in enumerate(kept):
        # `forget` refuses to write a release that fails.
        gone = np.delete(town.ids, rows)
        assert forget(tmp_path / "whole", gone, tmp_path / str(number) / "part").remaining > 1


def temporal_defects(city, share):
    links, taken = city.graph["temporal"], city.posts["taken"].to_numpy()
    kernel, weeks = links.kernel.toarray(), some(links.kernel.shape[0], share)
    cut, joined = kernel.copy(), kernel.copy()
    cut[weeks], cut[:, weeks] = 0, 0
    joined[weeks], joined[:, weeks] = np.maximum(kernel[weeks], 0.5), 0.5
    posts = some(len(city), share)
    return {
        "missing": (links.groups, cut),
        "extra": (links.groups, np.maximum(joined, joined.T)),
        "heavy": (links.groups, np.where(kernel > 0, np.maximum(kernel, joined > 0), 0)),
        "shuffled": (changed_in(links.groups, posts, shuffled), kernel),
        "other rule": temporal_links(taken, city.rules.changed(next_week="with_posts")),
    }


@SHARES
@pytest.mark.parametrize("defect", ["missing", "extra", "heavy", "shuffled", "other rule"])
def test_temporal_links_that_the_dates_do_not_give(city, tmp_path, defect, share):
    links = temporal_defects(city, share)[defect]
    if not isinstance(links, Links):
        np.fill_diagonal(links[1], 1)
        links = Links(*links)
    found = validate(rewritten(city, tmp_path / "city", **with_links(city, temporal=links))).errors
    assert {each.code for each in found} == {"temporal-mismatch"}
    sound, planted = (each.to_scipy().toarray() for each in (city.graph["temporal"], links))
    if defect != "shuffled":
        assert sum(each.count for each in found) == (sound != planted).sum() // 2


@SHARES
def test_dates_that_the_temporal_links_do_not_follow(city, tmp_path, share):
    def plant(data):
        return data.changed(taken=changed_in(data["taken"], some(len(data), share), shuffled))

    assert error_codes(rewritten(city, tmp_path / "city", Posts=plant)) == {"temporal-mismatch"}


def test_only_a_subset_may_lack_links_across_empty_weeks(city, tmp_path):
    rules, taken = city.rules.changed(next_week="with_posts"), city.posts["taken"].to_numpy()
    whole = rewritten(
        city,
        tmp_path / "whole",
        header={"rules": rules},
        **with_links(city, temporal=temporal_links(taken, rules)),
    )
    subset = load(forget(whole, city.ids[::2], tmp_path / "subset").folder)
    unmarked = rewritten(subset, tmp_path / "unmarked", header={"provenance": {}})
    assert error_codes(unmarked) == {"temporal-mismatch"}
    groups = subset.graph["temporal"].groups
    apart = with_links(subset, temporal=Links(groups, np.eye(groups.max() + 1)))
    assert error_codes(rewritten(subset, tmp_path / "apart", **apart)) == {"temporal-mismatch"}


@pytest.mark.parametrize("scheme", ["published", "random", "owner_disjoint", "by_time"])
def test_splits_are_those_of_the_scheme_and_seed(city, tmp_path, scheme):
    dealt = city.with_splits(scheme, seed=5)
    assert error_codes(rewritten(dealt, tmp_path / "sound")) == set()
    if scheme == "by_time":
        # Still in the order of time, but cut elsewhere.
        train, val, test = dealt.splits.values()
        other = {"train": np.r_[train, val], "val": val[:0], "test": test}
    else:
        other = dict(city.with_splits(scheme, seed=6).splits)
    assert error_codes(rewritten(dealt, tmp_path / "other", splits=other)) == {"split-rule"}


def test_a_users_own_splits_need_only_be_disjoint(city, tmp_path):
    def codes(name, scheme, **splits):
        header = {"split_scheme": scheme}
        return error_codes(rewritten(city, tmp_path / name, splits=splits, header=header))

    train, test = np.arange(50), np.arange(50, 70)
    assert codes("a", "custom", train=train, test=test) == set()
    assert codes("b", "custom", train=train, test=test - 1) == {"split-overlap"}
    assert codes("c", "inherited", train=train, test=test) == {"split-rule"}


def test_a_correction_must_be_the_label(city, tmp_path):
    probs, classes = city.attribute_labels.probs, city.attribute_labels.classes
    corrections = {city.ids[0]: classes[2], city.ids[1]: "none"}
    table = attribute_label_table(city.ids, probs, probs, city.rules, corrections=corrections)

    def wrong_columns(name, first):
        data = table.changed(corrected=[first, *table["corrected"][1:]])
        header = {"split_scheme": "custom"}
        folder = rewritten(city, tmp_path / name, header=header, Attribute_Labels=lambda _: data)
        return [(found.column, found.rows) for found in validate(folder).errors]

    assert wrong_columns("a", classes[2]) == []
    assert wrong_columns("b", classes[3]) == [("corrected", [city.ids[0]])]
    assert wrong_columns("c", "Castles") == [("corrected", [city.ids[0]])]


def test_an_edge_list_cut_down_to_its_header(small_city, tmp_path):
    export(small_city, tmp_path / "csv", "csv")
    assert validate(tmp_path / "csv").ok
    edit_csv(tmp_path / "csv/Edge_List.csv", lambda table: table.assign(Social_Similarity=None))
    errors = validate(tmp_path / "csv", complete=True).errors
    assert ("absent-part", "social") in {(found.code, found.column) for found in errors}
    edit_csv(tmp_path / "csv/Edge_List.csv", lambda table: table[:0])
    (found,) = validate(tmp_path / "csv").errors
    assert (found.code, found.file) == ("damaged-file", "Edge_List.csv")
