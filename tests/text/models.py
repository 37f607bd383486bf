"""A text stage that is ready in seconds: a small Hub encoder and made-up training sentences."""

import csv
from itertools import product

from heri_builders.text.settings import TextSettings

SMALL_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"

# Synthetic subjects, by the position of their criterion.
SUBJECTS = {
    0: ["masterpiece of sculpture", "brilliant fresco", "painter's genius", "sublime mosaic"],
    5: ["holy pilgrimage", "religious belief", "sacred ritual", "prayer festival"],
    7: ["volcanic rock", "fossil layer", "glacial erosion", "limestone cave"],
    9: ["endangered bird", "rare orchid species", "habitat of tigers", "threatened mammal"],
}
FRAMES = {
    "train": ["the site is known for a {}", "here is a {}", "visitors come for the {}"],
    "dev": ["its {} is outstanding"],
}


def label(criterion, others=0):
    return f"[{' '.join(str(int(place == criterion)) for place in range(10))} {others}]"


def write_sentences(path):
    with path.open("w", newline="") as stream:
        writer = csv.writer(stream)
        writer.writerow(["data", "TRUE", "fuzzy", "split"])
        for (criterion, subjects), (split, frames) in product(SUBJECTS.items(), FRAMES.items()):
            for subject, frame in product(subjects, frames):
                writer.writerow(
                    [frame.format(subject), label(criterion), label(criterion, 0.2), split]
                )
    return path


def quick_settings(folder, **changes):
    sentences = write_sentences(folder / "value_sentences.csv")
    chosen = {"text": SMALL_ENCODER, "value_encoder": SMALL_ENCODER, "value_sentences": sentences}
    return TextSettings(**chosen | changes)
