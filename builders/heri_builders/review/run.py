"""Choosing the posts to review, writing the page and the workbook, and scoring the answers."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path

from heri_builders.cities.opening import open_city
from heri_builders.pipeline.accuracy import stratified_sample
from heri_builders.pipeline.answers import CLASS, RIGHT, ClassNames
from heri_builders.pipeline.corrections import read_corrections
from heri_builders.pipeline.private import REVIEW, REVIEW_PAGES, PrivateFolder
from heri_builders.pipeline.recipe import read_recipe
from heri_builders.pipeline.samples import Sample, Score, keep_sample, kept_samples, scores
from heri_builders.review.page import draw_page
from heri_builders.review.posts import PostToReview, posts_of
from heri_builders.review.workbook import Task, write_review_workbook
from heri_spec.errors import HeriError
from heri_spec.io.cache import short_key
from heri_spec.io.paths import user_path
from heri_spec.release import Release
from heri_spec.schema import Head
from heri_spec.schema.heads import NO_CLASS
from heri_spec.specs import load_spec


@dataclass(frozen=True)
class Review:
    """What `review` wrote. Printed, it says what to do next."""

    page: Path
    workbook: Path
    posts: int
    is_sample: bool
    is_new: bool  # False if the workbook was there already, and has been left as it is.
    recipe_line: str

    def __str__(self) -> str:
        step = f"For the accuracy, answer every row and run this with --score {self.workbook}\n"
        return (
            f"Page of {self.posts:,} posts: {self.page}\n"
            f"Workbook{'' if self.is_new else ', left as it was'}: {self.workbook}\n"
            f"Under `{CLASS}`, write {RIGHT}, the class that fits, or {NO_CLASS}.\n"
            f"{step if self.is_sample else ''}"
            f"To apply the answers, add this to the recipe and build again:\n  {self.recipe_line}"
        )


@dataclass(frozen=True)
class ReviewScores:
    """What `score_review` found."""

    heads: dict[str, Score]

    def __str__(self) -> str:
        lines = []
        for name, score in self.heads.items():
            head, counts = load_spec().heads[name], score.by_class or {}
            lines.append(f"{head.title}: {score}.")
            lines += [
                f"  {each.title}: {counts[each.name][0]:,} of {counts[each.name][1]:,} right"
                for each in head.classes
                if each.name in counts
            ]
        return "\n".join(lines)


def review(
    release: str | Path,
    recipe: str | Path,
    *,
    sample: int | None = None,
    seed: int = 0,
    classes: Iterable[str] = (),
) -> Review:
    """Write a page and a workbook to the recipe's private folder. No workbook is ever replaced.

    Args:
        release: The folder or zip of a release that the recipe built.
        recipe: The recipe's YAML file.
        sample: Draw this many of each head's labels at random, stratified by class.
        seed: The sample's seed.
        classes: Only the posts with these labels. "none" stands for those that lack one.
    """
    chosen = [classes] if isinstance(classes, str) else list(classes)
    if chosen and sample is not None:
        raise HeriError("A sample must hold every class to give an accuracy. Leave out --class.")
    file = user_path(recipe)
    city, private = _open_city(user_path(release), file)
    # Refused here, before the lock would make a folder for a recipe that was never built.
    private.posts()
    # Held from the reading on, or a post that is forgotten meanwhile would be shown.
    with private.locked():
        return _write_review(city, private, file, sample, seed, chosen)


def _write_review(
    city: Release,
    private: PrivateFolder,
    recipe: Path,
    sample: int | None,
    seed: int,
    chosen: list[str],
) -> Review:
    posts = posts_of(city, private)
    scored = {name for post in posts for name in post.opinions}
    heads = {name: head for name, head in city.header.spec.heads.items() if name in scored}
    samples = [] if sample is None else [_draw_sample(posts, name, sample, seed) for name in heads]
    tasks = _of_classes(posts, chosen, heads) if sample is None else _of_samples(posts, samples)
    if not tasks:
        raise HeriError(
            "No post has such a label. Without --sample and --class, the page shows every post "
            "that the models scored."
        )
    kind = "classes" if chosen else "all"
    if sample is not None:
        kind = f"sample-{sample}-seed-{seed}"
    # Other labels under the same version get another workbook, so answers are never overwritten.
    shown = [(post.id, [(h, post.opinions[h].label) for h in asked]) for post, asked in tasks]
    name = f"{city.header.version}-{kind}-{short_key(shown)[:6]}"
    page, workbook = f"{REVIEW_PAGES}/{name}.html", f"{REVIEW}/{name}.xlsx"
    html = draw_page(private.path / REVIEW_PAGES, tasks, city.header, heads, f"{name}.xlsx")
    with private.writing(page) as path:
        path.write_bytes(html)
    for each in samples:
        if each.drawn:
            keep_sample(private, each)
    if is_new := not (private.path / workbook).exists():
        with private.writing(workbook) as path:
            write_review_workbook(path, tasks, heads)
    beside = recipe.parent.resolve() == private.path.parent
    line = (
        f"corrections: {Path(private.path.name if beside else private.path, workbook).as_posix()}"
    )
    paths = private.path / page, private.path / workbook
    return Review(*paths, len(tasks), sample is not None, is_new, line)


def score_review(release: str | Path, recipe: str | Path, answers: str | Path) -> ReviewScores:
    """Each head's accuracy with its 95% interval, from a sample that a person has filled in.

    It is of the models' labels before any correction, without unlabelled posts and those corrected
    before the draw. A sample gives each class two posts and the rest by the square root of its
    size, so the estimate weights each class by its share of the city. The interval is Korn and
    Graubard's: it covers the luck of the draw, not a reviewer's mistakes. Of several complete
    samples, a build records the largest.

    Args:
        release: The folder or zip of the release that the sample was drawn from.
        recipe: The recipe's YAML file.
        answers: The sample's workbook, or any table with its answers.
    """
    city, private = _open_city(user_path(release), user_path(recipe))
    present = [post.id for post in posts_of(city, private)]
    given = read_corrections([user_path(answers)], private, present)
    if not (found := scores(kept_samples(private, present), given)):
        raise HeriError(
            f"{answers} answers for no post of a sample. An accuracy needs a random one: draw it "
            f"with --sample, fill in its column `{CLASS}` and save it."
        )
    return ReviewScores(found)


def _open_city(folder: Path, recipe: Path) -> tuple[Release, PrivateFolder]:
    private, city = PrivateFolder.of(recipe, read_recipe(recipe).name), open_city(folder)
    return city, private


def _draw_sample(posts: list[PostToReview], head: str, size: int, seed: int) -> Sample:
    said = {post.id: post.opinions[head] for post in posts if head in post.opinions}
    corrected = frozenset(post for post, opinion in said.items() if opinion.by_person)
    labels = {
        post: opinion.label
        for post, opinion in said.items()
        if opinion.label != NO_CLASS and not opinion.by_person
    }
    if size < (needed := max(len(set(labels.values())), 1)):
        raise HeriError(
            f"A sample of {size} cannot hold a post of each class of {head}. Ask for at least "
            f"{needed}; 100 give an accuracy to within about 10 points."
        )
    return Sample(head, labels, frozenset(stratified_sample(labels, size, seed)), corrected)


def _of_samples(posts: list[PostToReview], samples: list[Sample]) -> list[Task]:
    tasks = [(post, [each.head for each in samples if post.id in each.drawn]) for post in posts]
    return [(post, asked) for post, asked in tasks if asked]


def _of_classes(
    posts: list[PostToReview], classes: list[str], heads: Mapping[str, Head]
) -> list[Task]:
    names = ClassNames(heads)
    wanted = {names.label(text, None, "--class") for text in classes}

    def is_wanted(post: PostToReview, head: str) -> bool:
        label = post.opinions[head].label
        return not wanted or (head, label) in wanted or (None, label) in wanted

    tasks = [(post, [head for head in post.opinions if is_wanted(post, head)]) for post in posts]
    return [(post, asked) for post, asked in tasks if asked]
