"""These list a topic's turns, and make the jobs that propose topics, label turns and write dossiers."""

from collections.abc import Sequence
from contextlib import suppress
from typing import TYPE_CHECKING

from ..core.base.errors import Problem
from ..core.base.projects import project_of, working_project
from ..core.base.text import one_line
from ..core.history import upkeep
from ..core.history.hits import Hit
from ..core.history.scope import projects_in, sent_scope
from ..core.history.sessions import content_stamp, memory_files
from ..core.memory.overview import topic_turns
from ..core.memory.topics.labels import Labelled, Progress
from ..core.memory.topics.topics import Topic
from ..core.models.endpoint import Model
from ..core.text.masking import mask
from .history import Index, absolute
from .home import Services

if TYPE_CHECKING:  # what calls a model is slow to import
    from ..core.memory.dossiers.writer import Mode, Writer
    from ..core.memory.profile.settling import Settler
    from ..core.memory.topics.labeller import Labeller
    from ..core.memory.topics.proposer import Proposer


def _project(everywhere: bool) -> str:
    return "" if everywhere else sent_scope(None)


def decision_model(services: Services) -> Model | None:
    from ..core.jobs import consultant

    return consultant.decision_model(services.connections, services.settings)


def writing_model(services: Services, spec: str = "") -> Model | None:
    connections = services.connections
    return connections.resolve(spec) if spec or connections.configured else None


def projects_for(services: Services, folders: Sequence[str] = ()) -> list[str]:
    """Returns a new topic's projects. In a folder that is none, and with none named, it reaches all."""
    if folders:
        return [project_of(folder) or folder for folder in map(absolute, folders)]
    if not (here := working_project()):
        return []
    with Index(services, as_it_is=True) as index:
        known = projects_in(index, sent_scope(None))
    if known and here not in known:
        return known
    return [here] if known or project_of(here) else []


def settler(services: Services) -> "Settler":
    from ..core.memory.profile.settling import Settler

    return Settler(services.paths, services.store, services.connections, services.connections.resolve())


def proposer(services: Services, model: Model, everywhere: bool = False) -> "Proposer":
    from ..core.memory.topics.proposer import Proposer

    return Proposer(services.paths, services.store, services.connections, model, _project(everywhere))


def labeller(
    services: Services,
    model: Model | None,
    everywhere: bool = False,
    progress: Progress = lambda done, total: None,
) -> "Labeller":
    from ..core.memory.topics.labeller import Labeller

    return Labeller(
        services.paths, services.store, services.connections, model, progress, _project(everywhere)
    )


def dossier_writer(
    services: Services,
    topic: Topic,
    mode: "Mode",
    model: Model | None,
    everywhere: bool = False,
    cap: int | None = None,
) -> "Writer":
    from ..core.memory.dossiers.writer import CAP, Writer

    paths, store, connections = services.paths, services.store, services.connections
    return Writer(paths, store, connections, topic, mode, model, cap or CAP, _project(everywhere))


def turns_of(
    services: Services, topic: Topic, most: int | None = None
) -> tuple[list[tuple[Labelled, str]], int]:
    """The newest come first, each with its masked question on one line. Their total comes with them."""
    turns = topic_turns(services.paths, services.store, topic)
    with Index(services, as_it_is=True) as index:
        rows = [(each, each.ref.row(index)) for each in turns[::-1][:most]]
        listed = [
            (each, one_line(mask(Hit(index, row).question), 200)) for each, row in rows if row is not None
        ]
    return listed, len(turns)


def sources(services: Services) -> tuple[dict[str, upkeep.Tally], list[Hit]]:
    """It gives what memory draws on: the sessions of each runner, and the agents' memory files."""
    with Index(services, as_it_is=True) as index:
        return upkeep.by_runner(index), memory_files(index)


def stamp(services: Services) -> object:
    """It changes with anything in memory, and is cheap enough to take while idle."""
    folder, seen, indexed = services.paths.data / "memory", {}, None
    for path in [*folder.glob("*"), *folder.glob("dossiers/*")]:
        with suppress(OSError):
            status = path.stat()
            # SQLite's side files come and go with every reader.
            if status.st_size and not path.name.endswith("-shm"):
                seen[path] = status.st_mtime_ns, status.st_size
    with suppress(Problem), Index(services, as_it_is=True) as index:  # loading says why it failed
        indexed = content_stamp(index)
    return seen, indexed, services.store.revisions()
