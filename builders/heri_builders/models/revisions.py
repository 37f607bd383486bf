"""The revision of everything that caches what a model gave.

Raise one whenever its code or data would give another result for the same inputs. A stage's key
holds the revisions of the rows under it, so raising theirs reruns it too. They stand here so that
an unchanged stage is found without importing torch.
"""

IMAGE_ROWS = 2  # Decoding, resizing and the image networks, in `vision`.
PROMPT_ROWS = 1  # `vision.zero_shot`.
VISUAL_STAGE = 2  # From those rows to the visual columns and the attribute scores.

TEXT_ROWS = 3  # Tokenising, translating and the text networks, in `text`.
VALUE_CLASSIFIERS = 2  # Fitting the value labellers, and the shipped ones.
TEXT_STAGE = 5  # Cleaning, and from those rows to the textual columns and the value scores.

MEAN_TOKEN_ROWS = 1  # The baselines' frozen text encoders.
OCR_ROWS = 1  # The baselines' words in images.
