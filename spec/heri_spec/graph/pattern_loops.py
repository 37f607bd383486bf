"""Compiled loops that find which posts are linked.

They check no bounds. The casts to unsigned types spare Numba its test for negative indices.
"""

import numpy as np
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy import ndarray

from heri_spec.graph.jit import compiled
from heri_spec.graph.layers import Layers
from heri_spec.graph.vectors import count_bits

BLOCK_WORDS = 32


@compiled
def link_pairs(
    walked: ndarray,
    walked_indptr: ndarray,
    walked_indices: ndarray,
    pair_starts: ndarray,
    probed: ndarray,
    probed_indptr: ndarray,
    probed_indices: ndarray,
    by_probed: ndarray,
    indptr: ndarray,
    indices: ndarray,
) -> None:
    """Find the pairs of codes, sorted by `walked`, that both kernels link.

    With `indices` empty, counts each row into `indptr`; otherwise fills the rows in.
    """
    found = np.empty(len(walked) + 1, np.int32)
    linked_to = np.full(len(probed_indptr), -1, np.int32)
    code = -1
    for pair in by_probed:
        if probed[pair] != code:
            code = probed[pair]
            for entry in range(probed_indptr[code], probed_indptr[code + 1]):
                linked_to[probed_indices[entry]] = code
        count = np.uint64(0)
        for entry in range(walked_indptr[walked[pair]], walked_indptr[walked[pair] + 1]):
            group = walked_indices[entry]
            for other in range(np.uint64(pair_starts[group]), np.uint64(pair_starts[group + 1])):
                found[count] = other
                count += np.uint64(linked_to[np.uint32(probed[other])] == code)
        if len(indices):
            for k in range(np.int64(count)):
                indices[indptr[pair] + k] = found[k]
        else:
            indptr[pair] = count


@compiled
def _mark_links(
    layers: Layers, row: int, least: int, bits: ndarray, used_words: ndarray, weight_to: ndarray
) -> None:
    """Set the bit of every linked post from `least` on, and flag the words that may hold one."""
    codes, indptr, indices, data, starts, members, reach = layers
    for layer in range(len(codes)):
        first, last = indptr[codes[layer, row]], indptr[codes[layer, row] + 1]
        few = reach[last] - reach[first] < len(bits) // 4
        if not few:
            used_words[least >> 12 :] = -1
        for entry in range(first, last):
            group = indices[entry]
            weight_to[group] = data[entry]
            for member in range(starts[group + 1] - 1, starts[group] - 1, -1):
                post = members[np.uint64(member)]
                if post < least:
                    break
                bits[np.uint32(post >> 6)] |= 1 << (post & 63)
                if few:
                    used_words[post >> 12] |= 1 << (post >> 6 & 63)


@compiled
def list_links(
    layers: Layers,
    rows: ndarray,
    upper: bool,
    self_links: bool,
    counts: ndarray,
    columns: ndarray,
    weights: ndarray,
) -> tuple[int, int]:
    """Write the links of as many rows as fit. Returns the numbers of those rows and links."""
    codes = layers.codes
    # Setting bits and reading them back both merges the layers and sorts.
    used_words = np.zeros(codes.shape[1] // 4096 + 1, np.int64)
    bits = np.zeros(len(used_words) * 64, np.int64)
    weight_to = np.empty(len(layers.indptr))
    size = 0
    for index in range(len(rows)):
        row, start = rows[index], size
        _mark_links(layers, row, row if upper else 0, bits, used_words, weight_to)
        if not self_links:
            bits[row >> 6] &= ~(1 << (row & 63))
        for block in range(len(used_words)):
            words, used_words[block] = used_words[block], 0
            while words:
                word = block * 64 + trailing_zeros(words)
                words &= words - 1
                rest, bits[word] = bits[word], 0
                if size + count_bits(rest) > len(columns):
                    return index, start
                while rest:
                    columns[np.uint64(size)] = word * 64 + trailing_zeros(rest)
                    rest &= rest - 1
                    size += 1
        counts[index] = size - start
        for link in range(np.uint64(start), np.uint64(size)):
            post = np.uint64(columns[link])
            weights[link] = weight_to[np.uint32(codes[0, post])] if len(codes) == 1 else 1.0
    return len(rows), size


@compiled
def _last_at_most(values: ndarray, start: int, stop: int, value: int) -> int:
    """Where the last of the sorted `values[start:stop]` that is at most `value` is, or `start`."""
    size = stop - start
    while size > 1:
        half = size >> 1
        start += half * (values[np.uint64(start + half)] <= value)
        size -= half
    return start


@compiled
def _weight(indptr: ndarray, indices: ndarray, data: ndarray, group: int, other: int) -> float:
    start, stop = indptr[group], indptr[group + 1]
    entry = _last_at_most(indices, start, stop, other)
    return data[entry] if start < stop and indices[entry] == other else 0.0


@compiled
def look_up(layers: Layers, rows: ndarray, columns: ndarray, weights: ndarray) -> None:
    """Write each pair's weight, in any layer that links it, over zeros."""
    codes, indptr, indices, data, _, _, _ = layers
    for code in codes:
        for k in range(len(rows)):
            if weights[k] == 0:
                weights[k] = _weight(indptr, indices, data, code[rows[k]], code[columns[k]])


@compiled
def _draw(layers: Layers, row: int, random: np.random.Generator) -> int:
    """One of a row's links, each as likely as the next, or -1 to draw again."""
    codes, indptr, indices, data, starts, members, reach = layers
    total = 0
    for layer in range(len(codes)):
        total += reach[indptr[codes[layer, row] + 1]] - reach[indptr[codes[layer, row]]]
    position = int(random.random() * total)
    for layer in range(len(codes)):
        first, last = indptr[codes[layer, row]], indptr[codes[layer, row] + 1]
        position += reach[first]
        if position < reach[last]:
            entry = _last_at_most(reach, first, last, position)
            post = members[starts[indices[entry]] + position - reach[entry]]
            # A post that several layers link counts only when drawn from the first of them.
            for earlier in range(layer):
                if _weight(indptr, indices, data, codes[earlier, row], codes[earlier, post]):
                    return -1
            return post
        position -= reach[last]
    return -1


@compiled
def sample_links(
    layers: Layers, rows: ndarray, counts: ndarray, random: np.random.Generator, drawn: ndarray
) -> None:
    """Draw distinct neighbours. No row's count may be above its degree."""
    taken = np.zeros(layers.codes.shape[1], np.bool_)
    size = 0
    for index in range(len(rows)):
        start = size
        while size < start + counts[index]:
            post = _draw(layers, rows[index], random)
            if post >= 0 and post != rows[index] and not taken[post]:
                taken[post], drawn[size] = True, post
                size += 1
        for k in range(start, size):
            taken[drawn[k]] = False


@compiled
def count_shared(layers: Layers, split: int, cells: ndarray, sizes: ndarray) -> int:
    """The entries, diagonal included, both in a layer before `split` and in one from there on.

    Works on bits, a block of columns at a time, and on one post for each cell of equal rows.
    """
    codes, indptr, indices, _, _, _, _ = layers
    linked = np.empty((len(indptr), BLOCK_WORDS), np.int64)
    sides = np.empty((2, BLOCK_WORDS), np.int64)
    total = 0
    for start in range(0, codes.shape[1], 64 * BLOCK_WORDS):
        linked[:] = 0
        for column in range(min(64 * BLOCK_WORDS, codes.shape[1] - start)):
            for group in codes[:, start + column]:
                for entry in range(indptr[group], indptr[group + 1]):
                    linked[indices[entry], column >> 6] |= 1 << (column & 63)
        for cell in range(len(cells)):
            sides[:] = 0
            for layer in range(len(codes)):
                side, group = int(layer >= split), codes[layer, cells[cell]]
                for word in range(BLOCK_WORDS):
                    sides[side, word] |= linked[group, word]
            for word in range(BLOCK_WORDS):
                total += sizes[cell] * count_bits(sides[0, word] & sides[1, word])
    return total
