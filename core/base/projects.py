"""This module finds the repository that a folder belongs to.

It reads git's own files, since starting git costs too much.
"""

import os

NOWHERE = ("", "")
# Folders of these names hold many projects, or the worktrees of many, and are no project themselves.
_SHARED = """agent agents ai all app apps claude clients code codes codex coding copilot cursor data desktop
    dev devel developer development documents downloads dropbox experiments gemini git github gitlab go home
    labs local misc my opencode oss personal playground private programming proj repo repositories research
    sandbox school scratch shared sites source sources src temp tmp tools users web work workspace workspaces
    wt www"""


class Locator:
    """Remembers its answers, so use one for one piece of work."""

    def __init__(self) -> None:
        self._places: dict[str, tuple[str, str]] = {}
        self._home = os.path.realpath(os.path.expanduser("~"))

    def locate(self, folder: str) -> tuple[str, str]:
        """The repository's main folder, and the top of the checkout that holds `folder`.

        The first has its symbolic links resolved. The second is spelled as the start of `folder` is.
        """
        if not folder.startswith("/") or "\0" in folder:
            return NOWHERE
        folder, below = os.path.normpath(folder), []
        while folder not in self._places and folder.strip("/"):
            below.append(folder)
            folder = os.path.dirname(folder)
        place = self._places.get(folder, NOWHERE)
        for folder in reversed(below):
            place = self._places[folder] = self._inside(place, folder)
        return place

    def repository(self, folder: str) -> str | None:
        """It is empty for a plain folder, and None for one that is gone and left no sign."""
        return self.locate(folder)[0] or ("" if folder.startswith("/") and os.path.isdir(folder) else None)

    def _inside(self, outer: tuple[str, str], folder: str) -> tuple[str, str]:
        if os.path.lexists(f"{folder}/.git"):
            # A repository of dotfiles is not the project of every folder under it.
            if holds(os.path.realpath(folder), self._home):
                return NOWHERE
            return _main_folder(folder), folder
        if os.path.exists(folder) or not _can_exist(folder):
            return outer
        project = self._former_owner(folder, outer)
        return (project, folder) if project else outer

    def _former_owner(self, folder: str, outer: tuple[str, str]) -> str:
        """The repository of which a folder that is gone was a worktree, if anything still says so."""
        parent, name = os.path.split(folder)
        if outer[0]:
            return outer[0] if nest_holder(parent) or folder in checkouts(outer[0]) else ""
        # Until it prunes them, git keeps the paths of worktrees that were deleted by hand.
        if os.path.isdir(parent):
            for sibling in _names(parent):
                if os.path.isdir(f"{parent}/{sibling}/.git/worktrees/{name}") and folder in checkouts(
                    f"{parent}/{sibling}"
                ):
                    return os.path.realpath(f"{parent}/{sibling}")
        if not (holder := nest_holder(parent)):
            return ""
        if os.path.exists(holder):
            project, top = self.locate(holder)
            # An agent makes worktrees inside a folder only if that is, or was, a repository.
            if top == holder or not holds(holder, folder):
                return project if top == holder else ""
        return "" if is_shared(holder) else os.path.realpath(holder)


def nest_holder(nest: str) -> str:
    """The folder whose worktrees are kept in `nest`, by its name. Empty if it is no place for worktrees."""
    parent, _, name = nest.rpartition("/")
    if name == "worktrees":
        holder, _, tool = parent.rpartition("/")
        return holder if tool.startswith(".") else ""
    if name.startswith("."):
        return parent if name.endswith("worktrees") or name in (".worktree", ".trees", ".conductor") else ""
    for ending in ("__worktrees", "-worktrees", ".worktrees", "_worktrees", "-worktree", ".worktree"):
        if name.endswith(ending) and name != ending:
            return nest.removesuffix(ending)
    return ""


def is_shared(folder: str) -> bool:
    """Whether strangers are likely to lie side by side in it, as in a home folder or in `~/projects`."""
    names = folder.lower().strip("/").split("/")
    return (
        len(names) < 2
        or names[-1] in _SHARED.split()
        or names[-1].startswith((".", "onedrive", "com~apple"))
        or names[-1].endswith(("projects", "repos", "worktrees", "github.com", "gitlab.com"))
        or names[-2] in ("home", "users", "volumes", "mnt", "media")
        or (names[-1] == "t" and "folders" in names)  # macOS's temporary folder
        or holds(folder, os.path.expanduser("~"))
    )


def project_of(folder: str) -> str:
    """The main folder of the repository that holds `folder`; empty outside any."""
    return Locator().locate(os.path.realpath(folder))[0]


def working_project() -> str:
    """The working folder's repository, or else the folder itself. Empty if it has been removed."""
    try:
        return project_of(os.curdir) or os.path.realpath(os.curdir)
    except OSError:
        return ""


def working_checkout() -> str:
    """Returns the top of the checkout that holds the working folder, or else that folder."""
    here = os.path.realpath(os.curdir)
    return Locator().locate(here)[1] or here


def holds(folder: str, path: str) -> bool:
    """Whether `path` is that folder, or is somewhere inside it."""
    return path == folder or path.startswith(folder.rstrip("/") + "/")


def checkouts(project: str) -> list[str]:
    """The main folder, and every worktree that git has on record, even if it has been deleted."""
    records = f"{project}/.git/worktrees" if os.path.isdir(f"{project}/.git") else f"{project}/worktrees"
    found = [project]
    for name in _names(records):
        if pointer := first_line(f"{records}/{name}/gitdir"):
            found.append(os.path.dirname(os.path.normpath(os.path.join(records, name, pointer))))
    return found


def git_folders(top: str) -> tuple[str, str]:
    """Where git keeps a checkout's own state, and where it keeps what all worktrees share."""
    own = f"{top}/.git"
    if pointer := first_line(own).removeprefix("gitdir:").strip():
        own = os.path.normpath(os.path.join(top, pointer))
    if common := first_line(f"{own}/commondir"):
        return own, os.path.normpath(os.path.join(own, common))
    if pointer and os.path.basename(os.path.dirname(own)) == "worktrees" and not os.path.exists(own):
        return own, os.path.dirname(os.path.dirname(own))  # pruned, or its repository has moved
    return own, own


def first_line(path: str) -> str:
    """Empty if it is not a file that can be read."""
    try:
        if not os.path.isfile(path):
            return ""
        with open(path, "rb") as file:
            return file.readline(8192).decode("utf-8", "replace").replace("\0", "").strip()
    except OSError:
        return ""


def _main_folder(top: str) -> str:
    own, common = git_folders(top)
    if own == common:  # the main checkout, or a submodule
        return os.path.realpath(top)
    # A bare repository has no main checkout, so it stands for itself, unless a folder holds it as its own.
    holder = os.path.dirname(common)
    return os.path.realpath(holder if git_folders(holder)[0] == common else common)


def _can_exist(path: str) -> bool:
    try:
        os.fsencode(path)
    except UnicodeError:
        return False
    return True


def _names(folder: str) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []
