"""The sieve tells which stretches of a large index cannot hold a text, so that a scan can pass them by.

Consecutive turns form a cell. For each cell, a bit is set for the hash of the four bytes at every even place
of its folded text. A sheet keeps the bits of one hash together for many cells, so a query reads few pages.
The turns after the last sheet are always scanned.
"""

import sqlite3
import sys

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

LARGE_INDEX = 100_000_000  # bytes; a smaller one is scanned whole in less time than Python takes to start
CELL_BYTES, CELLS = 2000, 2048
_HASHES = 1 << 13
_ROW_HASHES = 4  # how many hashes' bits one row holds
_GRAM, _MOST_GRAMS, _MOST_NEEDLES = 4, 8, 8
_FOLDED = "folded LEFT JOIN folded_tools USING (turn)"
# These are two permutations of the bytes, since 3 and 5 each generate all the residues of 257.
_FIRST, _SECOND = (bytes([pow(base, byte, 257) - 1 for byte in range(256)]) for base in (3, 5))


def sifted(index: sqlite3.Connection, table: str, needles: list[bytes]) -> str:
    """It gives SQL to follow FROM, for the rows of a folded table that may hold one of the needles."""
    if len(needles) > _MOST_NEEDLES or min(map(len, needles)) <= _GRAM:
        return table
    if not (sheets := index.execute("SELECT number, last, starts FROM sieve_sheets").fetchall()):
        return table
    # A needle begins at an even place or at an odd one.
    ways = [_spread(_hashes(needle[skipped:])) for needle in needles for skipped in (0, 1)]
    (newest,) = index.execute("SELECT ifnull(max(row), 0) FROM turns").fetchone()
    rows = list(range(sheets[-1][1] + 1, newest + 1))
    for number, last, packed in sheets:
        edges = [*memoryview(packed).cast("q"), last + 1]
        cells = _cells(index, number, ways)
        while cells:
            cell = cells.bit_length() - 1
            cells ^= 1 << cell
            rows += range(edges[cell], edges[cell + 1])
        if 2 * len(rows) > newest:  # a plain scan is faster
            return table
    rows.sort()
    return f"(SELECT value AS kept FROM json_each('{rows}')) CROSS JOIN {table} ON {table}.turn = kept"


def _cells(index: sqlite3.Connection, sheet: int, ways: list[list[int]]) -> int:
    """It has a bit for each cell that has all the hashes of one of the ways."""
    width, found = CELLS // 8, 0
    sql = "SELECT substr(bits, ?, ?) FROM sieve_bits WHERE row = ?"
    for way in ways:
        cells = -1
        for code in way:
            row, place = divmod(sheet * _HASHES + code, _ROW_HASHES)
            (bits,) = index.execute(sql, (place * width + 1, width, row)).fetchone()
            if not (cells := cells & int.from_bytes(bits, "little")):
                break
        found |= cells
    return found


def _spread(hashes: memoryview) -> list[int]:
    return list(hashes[:: 1 + (len(hashes) - 1) // _MOST_GRAMS])


def _hashes(text: bytes) -> memoryview:
    """One long integer stands for all the pairs of bytes, since a loop would take several times as long."""
    size, order = max(0, len(text) // 2 * 2 - 2), sys.byteorder
    mixed = int.from_bytes(text[:size].translate(_FIRST), order)
    mixed ^= int.from_bytes(text[2 : size + 2].translate(_SECOND), order)
    mixed &= int.from_bytes((_HASHES - 1).to_bytes(2, order) * (size // 2), order)
    return memoryview(mixed.to_bytes(size, order)).cast("H")


def extend(index: sqlite3.Connection, after_sheet: "Callable[[], object]") -> None:
    """It adds as many whole sheets as the turns after the last one fill. The caller holds the transaction."""
    (size,) = index.execute(
        "SELECT page_count * page_size FROM pragma_page_count, pragma_page_size"
    ).fetchone()
    while size >= LARGE_INDEX:
        sql = "SELECT count(*), ifnull(max(last), 0) FROM sieve_sheets"
        number, last = index.execute(sql).fetchone()
        if not (edges := _edges(index, last + 1)):
            break
        _add_sheet(index, number, edges)
        after_sheet()


def _edges(index: sqlite3.Connection, start: int) -> list[int]:
    """It gives each cell's first row and then the row after them, or nothing if there is too little text."""
    edges, held = [start], 0
    sql = f"""SELECT turn, length(q) + length(a) + length(m) + ifnull(length(t), 0) FROM {_FOLDED}
        WHERE turn >= ? ORDER BY turn"""
    for row, size in index.execute(sql, (start,)):
        if len(edges) > CELLS:
            return edges
        if (held := held + size) >= CELL_BYTES:
            edges.append(row + 1)
            held = 0
    return []


def _add_sheet(index: sqlite3.Connection, number: int, edges: list[int]) -> None:
    from array import array

    width = CELLS // 8
    sheet = bytearray(_HASHES * width)
    sql = f"SELECT q, a, m, ifnull(t, x'') FROM {_FOLDED} WHERE turn >= ? AND turn < ?"
    for byte in range(width):
        eight = 0
        for cell in range(8 * byte, 8 * byte + 8):
            text = b"".join(map(b"".join, index.execute(sql, edges[cell : cell + 2])))
            seen, bit = bytearray(_HASHES), 1 << cell % 8
            for code in _hashes(text):
                seen[code] = bit
            eight |= int.from_bytes(seen)
        sheet[byte::width] = eight.to_bytes(_HASHES)
    step = _ROW_HASHES * width
    parts = (sheet[at : at + step] for at in range(0, len(sheet), step))
    index.executemany(
        "INSERT INTO sieve_bits VALUES (?, ?)", enumerate(parts, number * _HASHES // _ROW_HASHES)
    )
    index.execute(
        "INSERT INTO sieve_sheets VALUES (?, ?, ?)", (number, edges[-1] - 1, array("q", edges[:-1]))
    )


def drop_from(index: sqlite3.Connection, row: int) -> None:
    """Call it when a turn is erased, or when its row is used again."""
    (number,) = index.execute("SELECT min(number) FROM sieve_sheets WHERE last >= ?", (row,)).fetchone()
    if number is not None:
        index.execute("DELETE FROM sieve_sheets WHERE number >= ?", (number,))
        index.execute("DELETE FROM sieve_bits WHERE row >= ?", (number * _HASHES // _ROW_HASHES,))
