"""Every kind of finding. A code never changes its meaning."""

from typing import Literal, NamedTuple

Severity = Literal["error", "warning", "info"]


class Code(NamedTuple):
    severity: Severity
    meaning: str


CODES = {
    "damaged-file": Code(
        "error", "A file is missing, truncated, unreadable or not what its name says"
    ),
    "hash-mismatch": Code("error", "A file, or the manifest itself, does not match its hash"),
    "unlisted-file": Code("warning", "A release holds a file that its manifest does not list"),
    "absent-part": Code("warning", "A part is not there; an error under `--complete`"),
    "count-mismatch": Code(
        "error", "A count is not the manifest's or the spec's; a warning where that is not binding"
    ),
    "missing-column": Code("error", "A declared column is not in the file"),
    "unknown-column": Code("warning", "A column is not in the spec, and is not loaded"),
    "wrong-type": Code("error", "A cell or a stored column is not of the declared type"),
    "missing-value": Code("error", "A cell that must be filled is empty"),
    "unexpected-value": Code("error", "A cell is filled although its post has no text"),
    "not-finite": Code("error", "A cell or a link weight is infinite, or a weight is NaN"),
    "out-of-range": Code(
        "error", "A number lies outside its range, or is not one of those allowed"
    ),
    "unknown-category": Code("error", "A class name is not in the spec's list"),
    "duplicate-id": Code("error", "An ID stands twice"),
    "probability-sum": Code("error", "A row of probabilities does not sum to 1"),
    "top-k-form": Code("error", "A scene block does not spread the mass beyond its top k evenly"),
    "derived-mismatch": Code("error", "A column disagrees with those that it is derived from"),
    "huge-features": Code("error", "A row of features is far larger than any model gives"),
    "flat-features": Code("error", "Many rows of a feature block are constant, or next to zero"),
    "repeated-features": Code("error", "Many posts with different inputs share a row of features"),
    "repeated-photo": Code("warning", "Many posts have one and the same photo"),
    "unset-flags": Code("warning", "A block of flags, such as the languages, is 0 for every post"),
    "ids-differ": Code("error", "A file lacks posts that the others have, or has others"),
    "row-order": Code("warning", "A file has its posts in another order; an error in a release"),
    "layouts-differ": Code("warning", "A table or a link type differs between the two layouts"),
    "text-flag-mismatch": Code("error", "`node_types` or the two `text_bool` columns disagree"),
    "uncounted-text": Code("info", "Posts hold text and count as having none"),
    "split-out-of-range": Code("error", "A split holds a number that is no row"),
    "split-overlap": Code("error", "A post stands in two splits, or twice in one"),
    "split-rule": Code("error", "The splits are not those that the labels, scheme and seed give"),
    "owner-leakage": Code("info", "Val or test posts share an owner with a training post"),
    "label-leakage": Code("info", "Val or test value labels repeat a training label"),
    "matrix-shape": Code("error", "A matrix does not have one row and one column for each post"),
    "matrix-asymmetric": Code("error", "A link has another weight in the other direction"),
    "matrix-diagonal": Code("error", "A post's link to itself is not 1"),
    "illegal-weight": Code("error", "A weight is one that the link rules cannot give"),
    "nan-weight": Code(
        "warning", "A published spatial matrix stores NaN, which is loaded as no link"
    ),
    "tiny-weight": Code("info", "Links weigh next to nothing, and count as links"),
    "union-mismatch": Code("error", "`A_simp` is not the union of the link types"),
    "owner-mismatch": Code(
        "error", "The owner codes of the posts are not the groups of the social links"
    ),
    "misplaced-posts": Code("error", "Many posts lie at 0, 0 or far from the city, or are swapped"),
    "spatial-mismatch": Code("error", "Many posts' coordinates contradict their spatial links"),
    "temporal-mismatch": Code("error", "The temporal links are not those that the dates give"),
    "temporal-gap": Code("info", "Temporal links join posts more than a week apart"),
    "empty-class": Code("warning", "A class has no sample"),
    "conflicting-labels": Code(
        "warning", "A sample stands twice in a split, with different labels"
    ),
    "sample-leakage": Code("warning", "A held-out split shares samples with another split"),
}
