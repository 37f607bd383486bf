"""The order of a build's steps: whatever is quick and can fail comes before any model."""

from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from pathlib import Path

import pandas as pd

from heri_builders.cities.writing import write_city
from heri_builders.models.row_cache import MapBatches
from heri_builders.pipeline.assembly import (
    Materials,
    as_published,
    assemble,
    label_tables,
    owners_sharing_groups,
)
from heri_builders.pipeline.corrections import corrected, read_corrections
from heri_builders.pipeline.header import header_of
from heri_builders.pipeline.known_posts import keyed_id
from heri_builders.pipeline.outputs import StageOutput
from heri_builders.pipeline.private import EMPTIED_TEXTS, SET_ASIDE, PrivateFolder
from heri_builders.pipeline.publishing import require_valid
from heri_builders.pipeline.recipe import Recipe, read_recipe
from heri_builders.pipeline.result import BuildResult
from heri_builders.pipeline.stages import Stages
from heri_builders.sources import Harvest, Source, collect
from heri_builders.streets import TravelTimes, travel_times
from heri_spec.errors import HeriError, needs_extra
from heri_spec.io.cache import cache_root, locked, short_key
from heri_spec.io.destinations import Output
from heri_spec.io.paths import user_path
from heri_spec.release.manifest import read_manifest
from heri_spec.release.output import release_output
from heri_spec.rules.splitting import PUBLISHED
from heri_validation import Report


def build(
    recipe: str | Path,
    out: str | Path | None = None,
    *,
    overwrite: bool = False,
    scheduler: str | None = None,
    refresh: bool = False,
    cache_dir: str | Path | None = None,
) -> BuildResult:
    """Build the city that a recipe describes, as a release that has passed validation.

    Args:
        recipe: The recipe's YAML file.
        out: The release's folder. By default `<name>-<version>`, beside the recipe.
        overwrite: Replace `out` if it is a release.
        scheduler: The address of a Dask scheduler whose workers run the models.
        refresh: Ask Flickr, Commons and OpenStreetMap again, instead of using their cached replies.
        cache_dir: By default HERI_CACHE, or the platform's cache folder.
    """
    file = user_path(recipe)
    city, base, cache = read_recipe(file), file.parent.resolve(), cache_root(cache_dir)
    folder = user_path(out) if out else file.parent / f"{city.name}-{city.version}"
    private, source = PrivateFolder.of(file, city.name), city.source.relative_to(base)
    streets = city.streets_from(base)
    output = release_output(
        folder, overwrite, [file, private.path, cache, *city.local_inputs(base)]
    )
    _check_language(city.language)
    private.refuse_stranded_exclusions()

    def route(harvest: Harvest, refresh: bool = False) -> TravelTimes:
        # From exact places, the links would show more than the rounded coordinates do.
        places = [as_published(harvest.posts[axis].to_numpy(), city) for axis in ("lat", "lon")]
        kept = cache / "streets"
        return travel_times(
            *places, streets=streets, area=city.area, rules=city.rules, cache=kept, refresh=refresh
        )

    workspace = cache / "builds" / short_key(str(base), city.name)
    with _workers(scheduler, cache) as map_batches, locked(cache, workspace.name):
        harvest = collect(source, city.area, cache / "sources", refresh, city.language)
        harvest = _without_own_files(harvest, file, private.path, folder)
        with private.locked():
            harvest, forgotten = _as_known_to(private, harvest, source)
            excluded = private.exclusions()
        private.write_list(SET_ASIDE, harvest.set_aside)
        answers = read_corrections(
            city.correction_files(base), private, harvest.posts["id"], harvest.set_aside["id"]
        )
        stages = Stages(city, base, cache, workspace, map_batches)
        made = _run_stages(stages, harvest, route, refresh)
        made = replace(made, excluded_posts=len(set(excluded.posts)))
        if city.corrections:
            made = replace(made, corrected=corrected(answers, label_tables(city, made), private))
        with private.locked():
            if private.exclusions() != excluded:
                raise HeriError(
                    "Posts were forgotten while this build ran. Run it again, to leave them out: "
                    "what the models gave is kept."
                )
            private.keep_posts(made.harvest.posts, forgotten)
        listing = private.write_list(SET_ASIDE, made.harvest.set_aside)
        emptied = _emptied_texts(made)
        private.write_list(EMPTIED_TEXTS, emptied)
        report = write_release(city, base, made, output)
    encoded = _newly_encoded(made.visual), _newly_encoded(made.textual)
    manifest = read_manifest(folder)
    set_aside = made.harvest.set_aside
    return BuildResult(
        folder,
        manifest,
        report,
        set_aside,
        listing,
        *encoded,
        made.corrected,
        emptied,
        harvest.notes,
    )


def write_release(recipe: Recipe, base: Path, made: Materials, output: Output) -> Report:
    """All that follows the models. The release gets its name only if it validates."""
    city = assemble(recipe, made)
    with output.staged() as staged:
        write_city(staged, header_of(recipe, base, made, city), city)
        return require_valid(staged)


def _run_stages(
    stages: Stages, harvest: Harvest, route: Callable[..., TravelTimes], refresh: bool
) -> Materials:
    has_images = harvest.posts["image"].notna().any()
    if not has_images and stages.recipe.splits == PUBLISHED:
        raise HeriError(
            "The published splits need attribute labels, and these posts have no images. "
            "Remove `splits` from the recipe."
        )
    # Only to be refused now, if at all, and not after hours in the models.
    owners_sharing_groups(harvest, stages.recipe.rules)
    travel = route(harvest, refresh)
    visual = stages.visual(harvest.posts) if has_images else None
    if visual and (problems := visual.record["problems"]):
        why = harvest.posts["id"].map(problems)
        harvest = _set_aside(harvest, why.notna(), "unreadable", " (" + why.fillna("") + ")")
        travel = route(harvest)
    return Materials(harvest, travel, stages.textual(harvest.posts), visual)


def _check_language(code: str) -> None:
    from heri_builders.text.languages import language_of

    language_of(code)


def _workers(scheduler: str | None, cache: Path) -> AbstractContextManager[MapBatches]:
    if scheduler is None:
        return nullcontext(map)
    with needs_extra("dask"):
        from heri_builders.pipeline.cluster import cluster_map
    return cluster_map(scheduler, cache)


def _without_own_files(harvest: Harvest, *own: Path) -> Harvest:
    """A recipe may lie among its photos. What builds write there must not change the next."""
    listed = harvest.set_aside
    resolved = [path.resolve() for path in own]
    strays = listed["origin"][listed["reason"] == "not_an_image"]
    ours = [row for row, file in strays.items() if any(map(Path(file).is_relative_to, resolved))]
    return replace(harvest, set_aside=listed.drop(index=ours).reset_index(drop=True))


def _as_known_to(
    private: PrivateFolder, harvest: Harvest, source: Source
) -> tuple[Harvest, set[str]]:
    """The posts under the IDs to publish, less the forgotten. And every ID that those have had."""
    posts, ids = harvest.posts, harvest.posts["id"].tolist()
    if harvest.ids_from_content:
        secret = private.secret()
        ids = [keyed_id(post, secret) for post in ids]
    known = private.recognise(posts, ids)
    private.adopt_exclusions(posts, filter(None, [source.table, source.photos]))
    excluded = private.exclusions()
    # Sorted again, or the order of a day's posts would tell of their unkeyed IDs.
    posts = posts.assign(id=ids).sort_values(["taken", "id"], ignore_index=True)
    # Even a camera model that 0.1.0 excluded: its owner's new photos cannot be told from others'.
    of_owners = posts["id"][posts[["owner", "former_owner"]].isin(excluded.owners).any(axis=1)]
    forgotten = known.all_names([*excluded.posts, *of_owners])
    harvest, gone = replace(harvest, posts=posts), posts["id"].isin(forgotten)
    return _set_aside(harvest, gone, "forgotten") if gone.any() else harvest, forgotten


def _set_aside(
    harvest: Harvest, gone: pd.Series, reason: str, detail: pd.Series | str = ""
) -> Harvest:
    posts = harvest.posts
    listed = posts.assign(reason=reason, origin=posts["origin"].astype(str) + detail)[gone]
    if gone.all():
        raise HeriError(
            f"No post is left: the last {len(posts):,} were set aside as {reason}, such as "
            f"{listed['origin'].iat[0]}."
        )
    set_aside = pd.concat([harvest.set_aside, listed[harvest.set_aside.columns]], ignore_index=True)
    return replace(harvest, posts=posts[~gone].reset_index(drop=True), set_aside=set_aside)


def _emptied_texts(made: Materials) -> pd.DataFrame:
    posts = made.harvest.posts.assign(reason=made.textual.record["why_emptied"])
    return posts.loc[posts["reason"] != "", ["id", "reason", "origin"]]


def _newly_encoded(output: StageOutput | None) -> int:
    return output.record["encoded"] if output and output.is_new else 0
