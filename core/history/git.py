"""This module asks git for renames. Starting git costs as much as a whole query, so its answers are kept."""

import os
import sqlite3
import time

from ..base.projects import first_line, git_folders

GIT_SECONDS = 10
_RENAMES = ("--diff-filter=R", "--name-status", "-z", "--no-ext-diff", "--no-textconv", "--no-color")

Rename = tuple[str, str, str]  # when, as the index writes times; the old path; the new path


def renames(index: sqlite3.Connection, top: str, since: str, notes: list[str]) -> list[Rename]:
    """In the checkout at `top`, newest first: those that are staged, then those committed after `since`.

    `notes` is told if some could not be read.
    """
    own, common = git_folders(top)
    if not (head := _head(top, own, common)):
        return []
    return _staged(index, top, own, head, notes) + _committed(index, top, head, since, notes)


def _staged(index: sqlite3.Connection, top: str, own: str, head: str, notes: list[str]) -> list[Rename]:
    try:
        stage = os.stat(f"{own}/index")
    except OSError:
        return []
    key, stamp = f"staged renames {top}", f"{head} {stage.st_mtime_ns} {stage.st_size} {stage.st_ino}"
    kept_stamp, found = _kept(index, key)
    if kept_stamp != stamp:
        listing, whole = _listing(top, ["diff", "--cached", *_RENAMES, head], notes)
        found = _parse(f"{int(stage.st_mtime)}\0{listing}")
        if whole:
            _keep(index, key, stamp, found)
    return found


def _committed(index: sqlite3.Connection, top: str, head: str, since: str, notes: list[str]) -> list[Rename]:
    key, stamp = f"committed renames {top}", f"{head} {since}"
    kept_stamp, found = _kept(index, key)
    if kept_stamp == stamp:
        return found
    kept_head, _, kept_since = kept_stamp.partition(" ")
    log = ["log", "--no-show-signature", "--format=%ct", *_RENAMES, "--ignore-missing", head]
    if since:
        log.append(f"--since={since}")
    if _is_commit(kept_head) and kept_since == since:  # only the commits that are new
        log.append(f"^{kept_head}")
    else:
        found = []
    listing, whole = _listing(top, log, notes)
    found = sorted(dict.fromkeys(_parse(listing) + found), key=lambda rename: rename[0], reverse=True)
    if whole:
        _keep(index, key, stamp, found)
    return found


def _listing(top: str, arguments: list[str], notes: list[str]) -> tuple[str, bool]:
    """What git prints of renames, and whether that is all of them."""
    if (listing := _git(top, *arguments, "-M", "--")) is not None:
        return listing, True
    # A partial clone lacks the old texts, which only a rename with edits needs.
    listing = _git(top, *arguments, "-M100%", "--")
    if not notes and listing is None:
        notes.append("Git could not read this checkout, so renames are not followed. `git log` says why.")
    elif not notes:
        notes.append(
            "Git lacks old texts here, as in a partial clone, so only renames without edits are followed."
        )
    return listing or "", False


def _head(top: str, own: str, common: str) -> str:
    head = first_line(f"{own}/HEAD")
    if head.startswith("ref: "):
        head = first_line(f"{common}/{head[5:]}") or _packed(common, head[5:])
    if not head and os.path.isdir(f"{common}/reftable"):
        head = (_git(top, "rev-parse", "--verify", "--quiet", "HEAD") or "").strip()
    return head if _is_commit(head) else ""


def _packed(common: str, ref: str) -> str:
    ending = f" {ref}\n"
    try:
        with open(f"{common}/packed-refs", encoding="utf-8", errors="replace") as refs:
            return next((line.removesuffix(ending) for line in refs if line.endswith(ending)), "")
    except OSError:
        return ""


def _is_commit(name: str) -> bool:
    return len(name) in (40, 64) and not name.strip("0123456789abcdef")


def _git(top: str, *arguments: str) -> str | None:
    """None if git is missing or fails. If it is too slow, what it has printed by then."""
    import subprocess

    # A hook's GIT_DIR would point at another repository, and a partial clone would go to the network.
    environ = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    environ |= {"GIT_OPTIONAL_LOCKS": "0", "GIT_NO_LAZY_FETCH": "1", "GIT_ALLOW_PROTOCOL": "none"}
    try:
        listing = subprocess.run(
            ["git", "-c", "core.fsmonitor=", *arguments],
            cwd=top,
            env=environ,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=GIT_SECONDS,
            check=True,
        ).stdout
    except subprocess.TimeoutExpired as slow:
        listing = slow.stdout or b""
    except (OSError, subprocess.CalledProcessError):
        return None
    return listing.decode("utf-8", "replace")


def _parse(listing: str) -> list[Rename]:
    """A commit's time is followed by three fields for each rename: a status and two paths."""
    found, when = [], ""
    fields = iter(listing.split("\0")[:-1])
    for field in fields:
        if field.strip().isdecimal():
            when = time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(min(int(field), 2**33)))
        elif field.strip():
            found.append((when, next(fields, ""), next(fields, "")))
    return [rename for rename in found if rename[2]]


def _kept(index: sqlite3.Connection, key: str) -> tuple[str, list[Rename]]:
    row = index.execute("SELECT value FROM cache WHERE key = ?", (key,)).fetchone()
    stamp, *fields = (row[0] if row else b"").decode().split("\0")
    return stamp, list(zip(fields[::3], fields[1::3], fields[2::3], strict=True))


def _keep(index: sqlite3.Connection, key: str, stamp: str, found: list[Rename]) -> None:
    value = "\0".join([stamp, *(field for rename in found for field in rename)]).encode()
    (patience,) = index.execute("PRAGMA busy_timeout").fetchone()
    index.execute("PRAGMA busy_timeout = 0")
    try:
        index.execute("INSERT OR REPLACE INTO cache VALUES (?, ?)", (key, value))
    except sqlite3.OperationalError:  # not worth waiting for another process's writing
        pass
    finally:
        index.execute(f"PRAGMA busy_timeout = {patience}")
