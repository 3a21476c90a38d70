"""A Bloom filter of levels. It is saved, so its hashing must never change."""

import base64
import hashlib
import math
import struct
from collections.abc import Collection
from dataclasses import dataclass

BYTES_PER_LEVEL = 2
MIN_BYTES = 64
MAX_BYTES = 8192
MAX_HASHES = 8


@dataclass(frozen=True)
class BloomFilter:
    """It holds every level that was put in, and by chance a few that were not."""

    bits: bytes
    hashes: int

    @classmethod
    def of(cls, levels: Collection[str]) -> "BloomFilter":
        size = min(max(BYTES_PER_LEVEL * len(levels), MIN_BYTES), MAX_BYTES)
        best = round(8 * size / len(levels) * math.log(2))
        hashes = min(max(best, 1), MAX_HASHES)
        bits = bytearray(size)
        for level in levels:
            for byte, mask in _locate(level, size, hashes):
                bits[byte] |= mask
        return cls(bytes(bits), hashes)

    @classmethod
    def decode(cls, text: str) -> "BloomFilter":
        content = base64.b64decode(text, validate=True)
        if len(content) < 2 or not 1 <= content[0] <= MAX_HASHES:
            raise ValueError("is not a Bloom filter")
        return cls(content[1:], content[0])

    def encode(self) -> str:
        """Base64 of one byte for the number of hashes, and then the bits."""
        return base64.b64encode(bytes([self.hashes]) + self.bits).decode()

    def __contains__(self, level: str) -> bool:
        places = _locate(level, len(self.bits), self.hashes)
        return all(self.bits[byte] & mask for byte, mask in places)

    @property
    def false_positive_rate(self) -> float:
        filled = int.from_bytes(self.bits).bit_count() / (8 * len(self.bits))
        return filled**self.hashes


def _locate(level: str, size: int, hashes: int) -> list[tuple[int, int]]:
    """The byte and the mask of each of a level's bits."""
    words = struct.unpack_from(f"<{hashes}I", hashlib.sha256(level.encode()).digest())
    return [(word // 8 % size, 1 << word % 8) for word in words]
