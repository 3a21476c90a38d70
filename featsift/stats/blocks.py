"""Columns in blocks that stay in the processor's cache, so that no step copies a whole table."""

CELLS = 50_000


def list_blocks(width: int, height: int) -> list[slice]:
    step = 1 + CELLS // max(1, height)
    return [slice(start, start + step) for start in range(0, width, step)]
