"""These commands back everything up, and restore a backup."""

import os
from pathlib import Path

from ...core.backup import backups, restore
from ...core.backup.manifest import HOLDS, LEFT_OUT
from ...core.base.errors import Problem
from ...core.base.text import count, excerpt
from ...importers import daily_copies
from ...services.files import copy_changed_canvases, put_in_place
from .. import output
from ..grammar import Args, UsageError, command, flag, one_of, value
from ..invocation import Invocation
from ..stdin import require_approval


@command(
    value("file", "the zip to write, or a folder for it; by default in the data folder", nargs="?", type=str),
    one_of(
        value("--folder", "from now on, keep copies of changed canvases there", type=str, metavar="DIR"),
        flag("--off", "switch those automatic backups off"),
    ),
    flag("--yes", "replace FILE, if it is an earlier backup"),
)
def run_backup(run: Invocation, args: Args) -> None:
    if args.folder is not None or args.off:
        if args.file is not None or args.folder == "":
            raise UsageError("give one of FILE, --folder DIR and --off")
        _choose_folder(run, args.folder)
        return
    if args.file == "-":
        raise UsageError("a backup is written to a file, not to stdout")
    file = _path(args.file) if args.file else backups.default_folder(run.paths)
    if os.path.isdir(file) or (args.file or "").endswith("/"):  # noqa: PTH112  (it never raises)
        file /= backups.backup_name()
    if os.path.lexists(file):
        if not backups.is_backup(file):
            raise Problem(f"{file} is there already, and is no backup. Choose another name.")
        require_approval(f"This replaces the earlier backup {file}.", args.yes)
    written = backups.write_backup(run.paths, file)
    for note in written.notes:
        output.tell(f"Warning: {note}")
    run.report(
        written._asdict() | {"file": str(file)},
        f"Wrote {file} ({written.size}): {backups.contents(written.canvases)}.",
        HOLDS,
        LEFT_OUT,
    )


def _path(typed: str) -> Path:
    """It expands the tilde, which the shell leaves alone in `--folder=~/backups`."""
    return Path(os.path.expanduser(typed))  # noqa: PTH111  (it never raises)


def _choose_folder(run: Invocation, typed: str | None) -> None:
    daily_copies.choose_folder(run.paths, _path(typed) if typed else None)
    if (folder := daily_copies.chosen_folder(run.paths)) is None:
        run.report(
            {"folder": None, "files": []}, "Automatic backups are off. Their files stay where they are."
        )
        return
    files = copy_changed_canvases(run.services)
    run.report(
        {"folder": str(folder), "files": list(map(str, files))},
        f"Changed canvases are now backed up to {folder}. Wrote {count(len(files), 'file')}.",
    )


@command(
    value("file", "a file that `backup` wrote", type=str),
    flag("--yes", "set the present data aside without asking"),
)
def run_restore(run: Invocation, args: Args) -> None:
    unpacked = restore.unpack(run.paths, _path(args.file))
    day = excerpt(unpacked.created[:10], 10)
    try:
        if restore.has_data(run.paths):
            require_approval(
                f"The backup of {day} replaces your present canvases, memory and settings, "
                "which are first set aside.",
                args.yes,
            )
        aside = put_in_place(run.services, unpacked)
    finally:
        unpacked.discard()
    lines = [f"Restored the backup of {day}: {backups.contents(unpacked.canvases)}."]
    if aside:
        lines.append(f"What was here is in {aside}. With TDAG_HOME set to that folder, it opens as it was.")
    run.report(
        {
            "created": unpacked.created,
            "canvases": unpacked.canvases,
            "left_out": unpacked.notes,
            "set_aside": aside and str(aside),
        },
        *lines,
        *unpacked.notes,
        f"{LEFT_OUT} `thoughtdag connect` sets up any that are missing.",
    )
