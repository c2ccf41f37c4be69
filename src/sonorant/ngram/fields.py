"""Numbering the words of a large text without making a Python object for each."""

import numpy as np

from sonorant.jit import lean_kernel
from sonorant.types import Array, Ints

LINE_END = -1
FULL = -2
_NEWLINE, _SPACE = ord("\n"), ord(" ")


def number_fields(text: bytes) -> tuple[Ints, list[str]]:
    """The number of each field between spaces, or LINE_END; and the spellings, as they appear."""
    data = np.frombuffer(text + b"\n", np.uint8)
    numbers = np.empty(len(data), np.int32)  # only the part that is used takes memory
    room = 1024 + len(data) // 128
    while True:
        table, letters, offsets = empty_table(room, len(data))
        count, known = _number(data, table, letters, offsets, numbers)
        if count != FULL:
            return numbers[:count], spellings(letters, offsets, known)
        room *= 4


def empty_table(words: int, size: int) -> tuple[Ints, Array, Array]:
    """A hash table of word numbers, room for their letters, and where each word's letters start."""
    table = np.full(2 << words.bit_length(), -1, np.int32)
    return table, np.empty(size + 1, np.uint8), np.zeros(words + 1, np.int64)


def spellings(letters: Array, offsets: Array, known: int) -> list[str]:
    return letters[: offsets[known]].tobytes().decode().split(" ")[:-1]


@lean_kernel
def _number(
    data: Array, table: Ints, letters: Array, offsets: Array, numbers: Ints
) -> tuple[int, int]:
    at = count = known = 0
    while at < len(data):
        if data[at] > _SPACE:
            if known + 1 == len(offsets):
                return FULL, known
            number, at = read_word(data, at, table, letters, offsets, known)
            known = max(known, number + 1)
            numbers[count] = number
            count += 1
        else:
            if data[at] == _NEWLINE:
                numbers[count] = LINE_END
                count += 1
            at += 1
    return count, known


@lean_kernel
def read_word(
    data: Array, start: int, table: Ints, letters: Array, offsets: Array, new: int
) -> tuple[int, int]:
    """The number of the word at `start`, and its end.

    A word not yet in the table gets the number `new`, and is entered unless that is negative.
    """
    end, code = start, 0
    while data[end] > _SPACE:
        code = (code ^ data[end]) * 0x100000001B3
        end += 1
    length, mask = end - start, len(table) - 1
    slot = (code * 0x2545F4914F6CDD1D >> 32) & mask
    number = table[slot]
    while number >= 0:
        at, same = offsets[number], 0
        while same < length and letters[at + same] == data[start + same]:
            same += 1
        if same == length and letters[at + same] == _SPACE:
            break
        slot = (slot + 1) & mask
        number = table[slot]
    if number < 0 <= new:
        at = offsets[new]
        for i in range(length):
            letters[at + i] = data[start + i]
        letters[at + length] = _SPACE
        table[slot], offsets[new + 1] = new, at + length + 1
    return number if number >= 0 else new, end
