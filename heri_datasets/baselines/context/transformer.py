"""The transformer over a class token, a token for each cell of the CNN's grid, and the words."""

import torch
from torch import nn
from torch.nn.functional import layer_norm

from heri_datasets.baselines.context.options import ContextOptions
from heri_datasets.baselines.context.vocabulary import NGRAM_BUCKETS, WordBatch

SPELLING_WIDTH = 32


def sinusoids(count: int, width: int) -> torch.Tensor:
    """Entries 2i and 2i + 1 of row p are the sine and cosine of p / 10000^(2i / width)."""
    angles = torch.arange(count)[:, None] / 10000 ** (torch.arange(0, width, 2) / width)
    return torch.stack([angles.sin(), angles.cos()], dim=2).flatten(1)


def grid_positions(rows: int, columns: int, width: int) -> torch.Tensor:
    """Half of a cell's entries give its row, and half its column."""
    down = sinusoids(rows, width // 2).repeat_interleave(columns, dim=0)
    across = sinusoids(columns, width // 2).repeat(rows, 1)
    return torch.cat([down, across], dim=1)


class SceneTransformer(nn.Module):
    def __init__(
        self, channels: int, meaning_width: int, classes: int, options: ContextOptions
    ) -> None:
        super().__init__()
        width, dropout = options.width, options.dropout
        self.summary = nn.Parameter(torch.randn(1, 1, width))
        self.cells = nn.Sequential(nn.LayerNorm(channels), nn.Linear(channels, width))
        self.spelling = nn.EmbeddingBag(NGRAM_BUCKETS, SPELLING_WIDTH)
        # An n-gram that training never met then adds nothing, so it cannot mislead.
        nn.init.zeros_(self.spelling.weight)
        self.words = nn.Linear(meaning_width + SPELLING_WIDTH, width)
        self.dropout = nn.Dropout(dropout)
        shape = width, options.heads, options.feed_forward, dropout
        self.layers = nn.ModuleList(
            nn.TransformerEncoderLayer(*shape, batch_first=True, norm_first=True)
            for _ in range(options.layers)
        )
        self.head = nn.Sequential(
            nn.LayerNorm(width),
            nn.Linear(width, options.feed_forward),
            nn.GELU(),
            nn.Dropout(dropout),
            nn.Linear(options.feed_forward, classes),
        )

    def forward(self, grid: torch.Tensor, words: WordBatch) -> torch.Tensor:
        """`grid` is (images, channels, rows, columns). Words get no position: they are a set."""
        images, _, rows, columns = grid.shape
        cells = self.cells(grid.flatten(2).transpose(1, 2))
        cells = cells + grid_positions(rows, columns, cells.shape[2]).to(cells)
        parts = [self.summary.expand(images, 1, -1), cells, self._word_tokens(words)]
        tokens = self.dropout(torch.cat(parts, dim=1))
        lengths = 1 + rows * columns + torch.tensor(words.counts)
        padding = (torch.arange(tokens.shape[1]) >= lengths[:, None]).to(tokens.device)
        for layer in self.layers:
            tokens = layer(tokens, src_key_padding_mask=padding)
        return self.head(tokens[:, 0])

    def _word_tokens(self, words: WordBatch) -> torch.Tensor:
        parts = words.meanings, self.spelling(words.ngrams, words.ngram_starts)
        vectors = torch.cat([layer_norm(part, part.shape[1:]) for part in parts], dim=1)
        tokens = self.words(vectors).split(words.counts)
        return nn.utils.rnn.pad_sequence(list(tokens), batch_first=True)
