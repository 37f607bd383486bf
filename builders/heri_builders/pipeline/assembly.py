"""Everything after the models: labels, links and the release's tables."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from heri_builders.cities import links
from heri_builders.cities.labels import attribute_label_table, value_label_table
from heri_builders.cities.writing import City
from heri_builders.pipeline.corrections import Corrected
from heri_builders.pipeline.outputs import FEATURES, StageOutput
from heri_builders.pipeline.recipe import Recipe
from heri_builders.sources import Harvest
from heri_builders.streets import TravelTimes
from heri_spec.graph import Links, Multigraph
from heri_spec.io.progress import progress
from heri_spec.published.files import POSTS, TEXTUAL, VISUAL
from heri_spec.release.tables import feature_columns
from heri_spec.release.writer import ROWS_PER_WRITE
from heri_spec.rules.leads import as_quoted
from heri_spec.schema import Rules
from heri_spec.specs import load_spec
from heri_spec.table_data import TableData

# About 110 m from north to south.
COORDINATE_DECIMALS = 3


@dataclass(frozen=True)
class Materials:
    """What a city is made from, all in the order of the harvest's posts."""

    harvest: Harvest
    travel: TravelTimes
    textual: StageOutput
    visual: StageOutput | None
    excluded_posts: int = 0  # How many `forget` has removed, whether or not the source has them.
    corrected: Corrected = field(default_factory=Corrected)


def as_published(degrees: np.ndarray, recipe: Recipe) -> np.ndarray:
    """Coordinates as the release holds them."""
    return degrees if recipe.publish.exact_coordinates else degrees.round(COORDINATE_DECIMALS)


def assemble(recipe: Recipe, made: Materials) -> City:
    """The one place where posts become tables, and so where private columns are held back."""
    posts, rules, textual = made.harvest.posts, recipe.rules, made.textual
    ids, taken = posts["id"].tolist(), posts["taken"].to_numpy()
    texts = [text if recipe.publish.text and text else None for text in textual.record["texts"]]
    social = _social_links(made.harvest, rules)
    context = {
        "id": ids,
        "taken": taken,
        **{axis: as_published(posts[axis].to_numpy(), recipe) for axis in ("lat", "lon")},
        "owner": social.groups,
        "street_node": [None] * len(ids),
        "text": [text and as_quoted(text) for text in texts],
    }
    labels = label_tables(recipe, made)
    tables = [
        _with_kept(TableData.of(load_spec().table(POSTS), context), made.harvest),
        *labels.values(),
    ]
    graph = Multigraph(
        temporal=links.temporal_links(taken, rules),
        social=social,
        spatial=links.spatial_links(made.travel.nodes, made.travel.times, rules),
    )
    return City(ids, tables, _feature_batches(made, ids, texts), graph)


def label_tables(recipe: Recipe, made: Materials) -> dict[str, TableData]:
    """By head, the labels that the models, the rules and the corrections give."""
    ids, textual, visual = made.harvest.posts["id"].tolist(), made.textual, made.visual
    corrections = made.corrected.classes
    tables = {
        "values": value_label_table(
            ids,
            textual.read("has_text"),
            textual.read("first"),
            textual.read("second"),
            recipe.rules,
            relevance=textual.read("relevance"),
            corrections=corrections.get("values"),
        )
    }
    if visual:
        tables["attributes"] = attribute_label_table(
            ids,
            visual.read("first"),
            visual.read("second"),
            recipe.rules,
            corrections=corrections.get("attributes"),
        )
    return tables


def _with_kept(posts: TableData, harvest: Harvest) -> TableData:
    for declared, values in harvest.kept:
        cells = values.take(harvest.posts["table_row"].to_numpy())
        posts = posts.with_added(declared, cells.to_pandas())
    return posts


def _social_links(harvest: Harvest, rules: Rules) -> Links:
    owners, names = links.codes_of(harvest.posts["owner"])
    # The relations of owners with no post left get the code -1, and go.
    first, second = (names.get_indexer(harvest.contacts[end]) for end in ("owner", "contact"))
    both = (first >= 0) & (second >= 0)
    sharing = owners_sharing_groups(harvest, rules)
    return links.social_links(owners, (first[both], second[both]), sharing, rules)


def owners_sharing_groups(harvest: Harvest, rules: Rules) -> links.Pairs:
    """The codes of the owners whom groups link. Too many are refused."""
    _, names = links.codes_of(harvest.posts["owner"])
    members = names.get_indexer(harvest.groups["owner"])
    groups = pd.factorize(harvest.groups["group"])[0]
    return links.owners_sharing_groups(members[members >= 0], groups[members >= 0], rules)


def _feature_batches(
    made: Materials, ids: list[str], texts: list[str | None]
) -> Iterator[list[TableData]]:
    for start in progress(range(0, len(ids), ROWS_PER_WRITE), label="Writing", unit="batch"):
        rows = slice(start, start + ROWS_PER_WRITE)
        has_text = made.textual.read("has_text", rows)
        plain = {
            name: np.where(has_text, made.textual.read(name, rows), np.nan)
            for name in ("num_sent", "text_len")
        }
        plain |= {"index": ids[rows], "text_bool": has_text, "revised_text": texts[rows]}  # type: ignore[dict-item]
        batch = [_with_features(TEXTUAL, plain, made.textual, rows)]
        if made.visual:
            shown = {"ID": ids[rows], "IO_type": made.visual.read("io_type", rows)}
            batch.insert(0, _with_features(VISUAL, shown, made.visual, rows))
        yield batch


def _with_features(name: str, plain: dict, output: StageOutput, rows: slice) -> TableData:
    table = load_spec().table(name)
    return TableData.of(table, plain | feature_columns(table, output.read(FEATURES, rows)))
