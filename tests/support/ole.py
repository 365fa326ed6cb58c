"""Writes OLE2 compound files, the container of Zeiss's formats."""

from __future__ import annotations

import struct
from pathlib import Path
from typing import Any

import numpy as np

FREE, END, FAT, DIFAT = 0xFFFFFFFF, 0xFFFFFFFE, 0xFFFFFFFD, 0xFFFFFFFC
MINI_SECTOR, LARGEST_MINI_STREAM, FATS_IN_HEADER = 64, 4095, 109


class Sectors:
    """Sectors of one size, and the table that chains them."""

    def __init__(self, size: int, unused: int = 0) -> None:
        self.size = size
        self.table = [FREE] * unused
        self.data = bytearray()

    def add(self, data: bytes | bytearray) -> int:
        first, count = len(self.table), -(-len(data) // self.size)
        if count == 0:
            return END
        self.table += [*range(first + 1, first + count), END]
        self.data += data.ljust(count * self.size, b"\0")
        return first


def words(values: list[int], multiple: int) -> bytes:
    return np.array(values + [FREE] * (-len(values) % multiple), "<u4").tobytes()


def directory_entry(name: str, kind: int, links: list[int], start: int, size: int) -> bytes:
    """The links are those to the left, to the right and to the children."""
    wide = name.encode("utf-16-le")
    return struct.pack("<64sHBB3I36xIQ", wide, len(wide) + 2, kind, 1, *links, start, size)


def write_ole(path: Path, streams: dict[str, bytes], sector: int = 512, hole: int = 0) -> None:
    """Streams are named like "ImageInfo/Angles". A hole of so many bytes comes before them all."""
    tree: dict[str, Any] = {}
    for name, data in streams.items():
        *storages, leaf = name.split("/")
        node = tree
        for storage in storages:
            node = node.setdefault(storage, {})
        node[leaf] = data
    big, mini = Sectors(sector, hole // sector), Sectors(MINI_SECTOR)
    entries = [b""]

    def add_siblings(node: dict[str, Any], names: list[str]) -> int:
        if not names:
            return FREE
        names = sorted(names, key=lambda name: (len(name), name.upper()))
        middle = len(names) // 2
        name, value = names[middle], node[names[middle]]
        links = [add_siblings(node, names[:middle]), add_siblings(node, names[middle + 1 :])]
        if isinstance(value, dict):
            entry = directory_entry(name, 1, [*links, add_siblings(value, list(value))], 0, 0)
        else:
            start = (big if len(value) > LARGEST_MINI_STREAM else mini).add(value)
            entry = directory_entry(name, 2, [*links, FREE], start, len(value))
        entries.append(entry)
        return len(entries) - 1

    links = [FREE, FREE, add_siblings(tree, list(tree))]
    entries[0] = directory_entry("Root Entry", 5, links, big.add(mini.data), len(mini.data))
    per_sector = sector // 4
    mini_table = words(mini.table, per_sector)
    mini_start = big.add(mini_table)
    directory = big.add(b"".join(entries))
    used = len(big.table)
    fats = difats = 0
    while fats * per_sector < used + fats + difats:
        fats += 1
        difats = -(-max(fats - FATS_IN_HEADER, 0) // (per_sector - 1))
    fat_places = [*range(used, used + fats)] + [FREE] * (FATS_IN_HEADER + per_sector)
    header = struct.pack(
        "<8s16x5H6x9I",
        bytes.fromhex("d0cf11e0a1b11ae1"),
        *(0x3E, 3 if sector == 512 else 4, 0xFFFE, sector.bit_length() - 1, 6),
        *(0 if sector == 512 else used - directory, fats, directory, 0, LARGEST_MINI_STREAM + 1),
        *(mini_start, len(mini_table) // sector, used + fats if difats else END, difats),
    )
    with path.open("wb") as file:
        file.write(header + words(fat_places[:FATS_IN_HEADER], 1))
        file.seek(sector + hole // sector * sector)
        file.write(big.data + words(big.table + [FAT] * fats + [DIFAT] * difats, per_sector))
        for i in range(difats):
            places = fat_places[FATS_IN_HEADER + i * (per_sector - 1) :][: per_sector - 1]
            file.write(words([*places, used + fats + i + 1 if i + 1 < difats else END], 1))
