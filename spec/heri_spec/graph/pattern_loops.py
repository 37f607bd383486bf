"""Compiled loops that find which posts are linked.

They check no bounds. The casts to unsigned types spare Numba its test for negative indices.
"""

import numpy as np
from numpy import ndarray

from heri_spec.graph.jit import compiled, inlined
from heri_spec.graph.layers import Layers
from heri_spec.graph.vectors import count_bits, store_sums, trailing_zeros

BLOCK_WORDS = 32
# For each byte, the places of its set bits, packed as the bytes of one number.
SET_BITS = np.array(
    [int.from_bytes([bit for bit in range(8) if byte >> bit & 1], "little") for byte in range(256)]
)


@compiled
def _mark_links(layers: Layers, group: int, bits: ndarray, used_words: ndarray) -> None:
    """Set the bit of each post that a group is linked to, and a bit for each word so used."""
    _, indptr, indices, _, starts, members, _ = layers
    for entry in range(np.uint64(indptr[group]), np.uint64(indptr[group + 1])):
        other = np.uint32(indices[entry])
        for member in range(np.uint64(starts[other]), np.uint64(starts[other + np.uint32(1)])):
            post = members[member]
            bits[np.uint32(post >> 6)] |= 1 << (post & 63)
            if len(used_words):
                used_words[np.uint32(post >> 12)] |= 1 << (post >> 6 & 63)


@compiled
def mark_all_links(
    codes: ndarray, indptr: ndarray, indices: ndarray, start: int, linked: ndarray
) -> None:
    """Give each group a row of bits for the posts it is linked to, from the post `start` on."""
    linked[:] = 0
    for column in range(min(64 * linked.shape[1], codes.shape[1] - start)):
        place, bit = np.uint32(column >> 6), 1 << (column & 63)
        for layer in range(len(codes)):
            group = codes[layer, start + column]
            for entry in range(np.uint64(indptr[group]), np.uint64(indptr[group + 1])):
                linked[np.uint32(indices[entry]), place] |= bit


@compiled
def _take_bits(bits: ndarray, used_words: ndarray, least: int, found: ndarray) -> int:
    """List the set bits from `least` on, and clear all. `found` needs eight places to spare."""
    count = 0
    for block in range(len(used_words)):
        words, used_words[block] = used_words[block], 0
        while words:
            word = block * 64 + trailing_zeros(words)
            words &= words - 1
            rest, bits[word] = bits[word], 0
            if word <= least >> 6:
                rest &= -1 << (least & 63) if word == least >> 6 else 0
            end = count + count_bits(rest)
            # Several at a time, set or not, since a branch on each bit cannot be predicted.
            if end - count <= 4:
                for k in range(4):
                    found[np.uint64(count + k)] = word * 64 + trailing_zeros(rest)
                    rest &= rest - 1
            else:
                for shift in range(0, 64, 8):
                    byte = rest >> shift & 255
                    store_sums(found, count, word * 64 + shift, SET_BITS[np.uint8(byte)])
                    count += count_bits(byte)
            count = end
    return count


@compiled
def list_links(
    layers: Layers,
    upper: bool,
    self_links: bool,
    kept_bits: ndarray,
    kept_groups: ndarray,
    rows: ndarray,
    counts: ndarray,
    columns: ndarray,
    weights: ndarray,
) -> tuple[int, int]:
    """Write the links of as many rows as fit. Returns the numbers of those rows and links.

    Setting bits and reading them back both merges the layers and sorts. A group with many links
    keeps its bits for its next post, until another group takes the slot. `rows` ascend, so above
    the diagonal a row is the tail of an earlier one with the same groups.
    """
    codes, indptr, indices, data, _, _, reach = layers
    bits = np.zeros(kept_bits.shape[1], np.int64)
    used_words = np.zeros(len(bits) // 64, np.int64)
    found, weight_to = np.empty(codes.shape[1] + 8, np.uint32), np.empty(len(indptr))
    words, wanted_words = (codes.shape[1] + 63) // 64, np.zeros_like(used_words)
    for word in range(words):
        wanted_words[word >> 6] |= 1 << (word & 63)
    size, weighed = 0, -1
    latest_of_group, ends = np.full(len(indptr), -1), np.empty(len(rows), np.int64)
    for index in range(len(rows)):
        row = rows[index]
        earlier, latest_of_group[codes[-1, row]] = latest_of_group[codes[-1, row]], index
        if upper and earlier >= 0 and _same_groups(codes, row, rows[earlier]):
            before, end = ends[earlier] - counts[earlier] - 1, ends[earlier]
            start = _last_at_most(columns, before, end, row - 1 if self_links else row) + 1
            count = counts[index] = end - start
            if size + count > len(columns):
                return index, size
            _copy(columns, start, size, count)
            _copy(weights, start, size, count)
            size = ends[index] = size + count
            continue
        first_word = row >> 6 if upper else 0
        for layer in range(len(codes)):
            group = codes[layer, row]
            if reach[indptr[group + 1]] - reach[indptr[group]] < len(bits) // 4:
                _mark_links(layers, group, bits, used_words)
                continue
            slot = group % len(kept_groups)
            if kept_groups[slot] != group:
                kept_groups[slot], kept_bits[slot] = group, 0
                _mark_links(layers, group, kept_bits[slot], used_words[:0])
            for word in range(np.uint64(first_word), np.uint64(words)):
                bits[word] |= kept_bits[slot, word]
            for block in range(first_word >> 6, len(used_words)):
                used_words[block] |= wanted_words[block] & -1 << max(0, first_word - 64 * block)
        if not self_links:
            bits[row >> 6] &= ~(1 << (row & 63))
        count = counts[index] = _take_bits(bits, used_words, row if upper else 0, found)
        if size + count > len(columns):
            return index, size
        for k in range(count):
            columns[np.uint64(size + k)] = found[k]
        if len(codes) > 1:
            for k in range(count):
                weights[np.uint64(size + k)] = 1
        else:
            own = codes[0, row]
            # Posts come in bursts, so the last post's weights often still hold.
            if own != weighed:
                for entry in range(np.uint64(indptr[own]), np.uint64(indptr[own + 1])):
                    weight_to[np.uint32(indices[entry])] = data[entry]
                weighed = own
            for k in range(count):
                weights[np.uint64(size + k)] = weight_to[np.uint32(codes[0, found[k]])]
        size = ends[index] = size + count
    return len(rows), size


@inlined
def _same_groups(codes: ndarray, post: int, other: int) -> bool:
    same = True
    for layer in range(len(codes)):
        same &= codes[layer, post] == codes[layer, other]
    return same


@inlined
def _copy(values: ndarray, source: int, target: int, count: int) -> None:
    """Assigning a slice would go through a temporary array."""
    for k in range(count):
        values[np.uint64(target + k)] = values[np.uint64(source + k)]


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
def sample_links(
    layers: Layers,
    rows: ndarray,
    candidates: ndarray,
    count: int,
    random: np.random.Generator,
    counts: ndarray,
    drawn: ndarray,
) -> None:
    """Draw up to `count` distinct neighbours of each row, and note how many in `counts`.

    No degree is needed, which for a union takes longer to work out than a batch to draw.
    """
    codes, indptr, indices, _, starts, members, reach = layers
    taken_by, listed = np.full(codes.shape[1], -1), np.empty(codes.shape[1], np.int64)
    size = 0
    for index in range(len(rows)):
        row, found = rows[index], 0
        taken_by[row] = index
        if candidates[index] > 2 * len(codes) * (count + 1):
            # One layer alone has twice the links wanted, so few draws are repeats.
            while found < count:
                position, layer = int(random.random() * candidates[index]), 0
                first, last = indptr[codes[0, row]], indptr[codes[0, row] + 1]
                while position >= reach[last] - reach[first]:
                    position -= reach[last] - reach[first]
                    layer += 1
                    first, last = indptr[codes[layer, row]], indptr[codes[layer, row] + 1]
                position += reach[first]
                entry = _last_at_most(reach, first, last, position)
                post = members[starts[indices[entry]] + position - reach[entry]]
                is_new = taken_by[post] != index
                # A post that several layers link counts only when drawn from the first of them.
                for earlier in range(layer):
                    own, other = codes[earlier, row], codes[earlier, post]
                    entry = _last_at_most(indices, indptr[own], indptr[own + 1], other)
                    if entry < indptr[own + 1] and indices[entry] == other:
                        is_new = False
                if is_new:
                    taken_by[post], listed[found] = index, post
                    found += 1
        else:
            for layer in range(len(codes)):
                for entry in range(indptr[codes[layer, row]], indptr[codes[layer, row] + 1]):
                    for member in range(starts[indices[entry]], starts[indices[entry] + 1]):
                        post = members[member]
                        if taken_by[post] != index:
                            taken_by[post], listed[found] = index, post
                            found += 1
            for k in range(count if found > count else 0):
                other = k + int(random.random() * (found - k))
                listed[k], listed[other] = listed[other], listed[k]
        counts[index] = min(found, count)
        for k in range(counts[index]):
            drawn[size + k] = listed[k]
        size += counts[index]


@compiled
def count_shared(
    codes: ndarray, indptr: ndarray, indices: ndarray, split: int, rows: ndarray
) -> ndarray:
    """Each row's entries, diagonal included, both in a layer before `split` and in a later one.

    With no later layer, all of its entries. Works on bits, a block of columns at a time.
    """
    linked = np.empty((len(indptr), BLOCK_WORDS), np.int64)
    sides = np.empty((2, BLOCK_WORDS), np.int64)
    counts = np.zeros(len(rows), np.int64)
    later = -1 if split == len(codes) else 0
    for start in range(0, codes.shape[1], 64 * BLOCK_WORDS):
        mark_all_links(codes, indptr, indices, start, linked)
        for index in range(len(rows)):
            for word in range(BLOCK_WORDS):
                sides[0, word], sides[1, word] = 0, later
            for layer in range(len(codes)):
                side, group = int(layer >= split), codes[layer, rows[index]]
                for word in range(BLOCK_WORDS):
                    sides[side, word] |= linked[group, word]
            count = 0
            for word in range(BLOCK_WORDS):
                count += count_bits(sides[0, word] & sides[1, word])
            counts[index] += count
    return counts
