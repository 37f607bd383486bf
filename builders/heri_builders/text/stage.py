"""From a table of posts to their text features and both classifiers' value probabilities."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from importlib.metadata import version
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd

from heri_builders.models import revisions
from heri_builders.models.batching import MapBatches, NamedArrays
from heri_builders.models.checkpoints import resolve_checkpoint
from heri_builders.models.devices import choose_precision
from heri_builders.models.row_cache import RowCache, content_key
from heri_builders.text import languages
from heri_builders.text.cleaning import Cleaning, Sentence, count_words, join_sentences
from heri_builders.text.encoder import MAX_TOKENS, TextEncoder, feature_width
from heri_builders.text.posts import raw_texts
from heri_builders.text.settings import TextSettings
from heri_builders.text.translation import Translator
from heri_builders.text.values.examples import CLASSES
from heri_builders.text.values.store import StoredLabellers, value_labellers
from heri_spec.io.cache import cache_root
from heri_spec.io.paths import user_path
from heri_spec.io.progress import progress

# Enough texts that no core waits long for the last pack, and few enough to lose in a killed build.
_BATCH = 512


@dataclass(frozen=True)
class TextColumns:
    """A row for each post. Without text, every number is zero."""

    has_text: np.ndarray
    revised_text: list[str]  # Also filled where a repeated text does not count.
    why_emptied: list[str]  # The reasons, where cleaning left nothing of a text.
    num_sent: np.ndarray
    text_len: np.ndarray
    features: np.ndarray  # The embedding, then the three language flags.
    first: np.ndarray
    second: np.ndarray
    relevance: np.ndarray
    newly_encoded: int


class TextStage:
    """Making one checks the language and finds every model, so that a bad recipe fails early."""

    def __init__(
        self,
        settings: TextSettings,
        *,
        language: str,
        repeated_text: Literal["first", "all"] = "all",
        cleaning: Cleaning = "gentle",
        base: Path = Path(),
        cache_dir: str | Path | None = None,
    ) -> None:
        languages.language_of(language)
        self._language = language
        self._repeated_text = repeated_text
        self._cleaning = cleaning
        self._root = cache_root(cache_dir)
        precision = choose_precision(settings.precision)
        self._encoder = TextEncoder(resolve_checkpoint(settings.text, base=base), precision)
        self._value_encoder = TextEncoder(
            resolve_checkpoint(settings.value_encoder, base=base), precision
        )
        self._sentences = settings.value_sentences and user_path(settings.value_sentences, base)
        self._translator = None
        if settings.translation:
            model = resolve_checkpoint(settings.translation, base=base)
            self._translator = Translator(model, settings.translation_prefix)

    @cached_property
    def classifiers(self) -> StoredLabellers:
        """Read, or trained, when first asked for."""
        return value_labellers(self._value_encoder, self._root, self._sentences)

    def identity(self) -> dict[str, dict[str, str]]:
        """For the manifest, after `run`. All but `values` define the feature space."""
        models = {"text": self._text_identity()}
        if self._translator:
            models["translation"] = self._translator.identity()
        if "classifiers" in vars(self):  # Posts without any text never need them.
            models["values"] = self._values_identity()
        return models

    def run(
        self, posts: pd.DataFrame, *, map_batches: MapBatches = map, out: np.ndarray | None = None
    ) -> TextColumns:
        """`posts` has any of `title`, `description`, `tags` and `text`. Features go to `out`."""
        raw = raw_texts(posts)
        codes, distinct = pd.factorize(pd.Series(raw, dtype=object))
        cleaned = [text.cleaned(self._cleaning) for text in progress(distinct, label="Cleaning")]
        written = [text.sentences for text in cleaned]
        flags = self._flags({sentence.words for text in written for sentence in text})
        english = self._translations([w for w in flags if not flags[w].english], map_batches)
        revised = [
            join_sentences(Sentence(english.get(words) or words, lead) for words, lead in text)
            for text in written
        ]
        num_sent = np.array([len(text) for text in written], int)[codes]
        has_text = num_sent > 0
        if self._repeated_text == "first":
            has_text &= ~pd.Series(codes).duplicated().to_numpy()

        width = feature_width() + len(languages.Flags._fields)
        features = np.empty((len(raw), width), np.float32) if out is None else out
        features[~has_text] = 0
        rows = np.flatnonzero(has_text)
        for row in rows:
            in_text = [flags[sentence.words] for sentence in written[codes[row]]]
            features[row, feature_width() :] = [any(flag) for flag in zip(*in_text, strict=True)]
        texts = [revised[code] for code in codes[rows]]
        answers, newly_encoded = self._encode(texts, rows, features, map_batches)
        return TextColumns(
            has_text=has_text,
            revised_text=[revised[code] for code in codes],
            why_emptied=[cleaned[code].why_emptied for code in codes],
            num_sent=num_sent * has_text,
            text_len=np.array([count_words(text) for text in revised], int)[codes] * has_text,
            features=features,
            newly_encoded=newly_encoded,
            **answers,
        )

    def _flags(self, distinct: set[str]) -> dict[str, languages.Flags]:
        sentences = sorted(distinct)
        identity = {"lingua": version("lingua-language-detector"), "local": self._language}
        detect = partial(languages.detect, local_code=self._language)
        cache, keys = self._cache(identity), _keys(sentences)
        cache.fill(keys, sentences, detect, batch_size=4096, label="Detecting languages")
        rows = cache.read(keys).get("flags", np.empty(0)).tolist()
        return {words: languages.Flags(*row) for words, row in zip(sentences, rows, strict=True)}

    def _translations(self, sentences: list[str], map_batches: MapBatches) -> dict[str, str]:
        if self._translator is None:
            return {}
        cache, keys = self._cache({"translation": self._translator.identity()}), _keys(sentences)
        cache.fill(
            keys,
            sentences,
            self._translator,
            batch_size=16,
            map_batches=map_batches,
            label="Translating",
        )
        stored = (text for part in _slices(len(keys)) for text in cache.read(keys[part])["utf8"])
        return dict(zip(sentences, (text.decode(errors="ignore") for text in stored), strict=True))

    def _encode(
        self, texts: list[str], rows: np.ndarray, features: np.ndarray, map_batches: MapBatches
    ) -> tuple[NamedArrays, int]:
        """Write the texts' embeddings into their `rows` of `features`, and label them."""
        first, second = np.zeros((2, len(features), len(CLASSES)), np.float32)
        answers = {"first": first, "second": second, "relevance": np.zeros_like(first[:, 0])}
        if not texts:
            return answers, 0
        keys = _keys(texts)
        fill = partial(
            RowCache.fill, keys=keys, items=texts, batch_size=_BATCH, map_batches=map_batches
        )
        labels = embeddings = self._cache({"labels": self._values_identity()})
        newly_encoded = fill(labels, encode=self.classifiers.labellers, label="Reading text")
        # Otherwise the labellers' pass through the encoder has given the features too.
        if self._encoder != self._value_encoder:
            embeddings = self._cache({"embedding": self._text_identity()})
            count = fill(embeddings, encode=self._encoder, label="Encoding text")
            newly_encoded = max(newly_encoded, count)
        for part in _slices(len(keys)):
            embedding = embeddings.read(keys[part], ["embedding"])["embedding"]
            features[rows[part], : feature_width()] = embedding
            for name, values in labels.read(keys[part], answers).items():
                answers[name][rows[part]] = values
        return answers, newly_encoded

    def _text_identity(self) -> dict[str, str]:
        model = self._encoder.model.identity(self._encoder.precision)
        return {**model, "pooling": f"mean of the first {MAX_TOKENS} tokens"}

    def _values_identity(self) -> dict[str, str]:
        model = self._value_encoder.model.identity(self._value_encoder.precision)
        stored = self.classifiers
        return {**model, "trained_on": stored.trained_on, "classifiers": stored.revision}

    def _cache(self, identity: dict) -> RowCache:
        return RowCache(self._root / "rows", identity, revision=revisions.TEXT_ROWS)


def _keys(texts: Sequence[str]) -> list[str]:
    return [content_key(text) for text in texts]


def _slices(count: int, size: int = 4096) -> list[slice]:
    return [slice(start, start + size) for start in range(0, count, size)]
