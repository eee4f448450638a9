"""This puts a topic's page together: its dossier, or until it has one, what was observed."""

from typing import NamedTuple

from ...base.paths import Paths
from ...brief.marks import mirrored_marks
from ...store.store import Store
from ..ledger import history
from ..refs import retracted
from ..topics.labels import label_by_rule, turns_of
from ..topics.topics import Topic
from .dossiers import Sentence
from .observed import observed
from .outdated import outdated
from .review import desk, held_back


class View(NamedTuple):
    sections: dict[str, list[Sentence]]
    observed: bool  # no model wrote it
    unsaved: set[Sentence]  # the lines that come straight from the index, and are in no file
    held: dict[Sentence, str]
    outdated: dict[Sentence, str]


def view(paths: Paths, store: Store, topic: Topic) -> View:
    label_by_rule(paths)
    with history(paths) as index, desk(paths, topic, write=False) as at:
        dossier, unsaved = at.page.dossier(), set()
        unwritten = not at.ours()
        modelless = dossier.extractive or unwritten
        if unwritten:
            turns = turns_of(at.book, index, topic, retracted(store, index))
            for change in at.changes_for(observed(index, turns, mirrored_marks(store), topic.whole), True):
                dossier.sections[change.section].append(change.sentence)
                unsaved.add(change.sentence)
        sentences = [each for section in dossier.sections.values() for each in section]
        flagged = outdated(index, sentences, modelless)
    return View(dossier.sections, modelless, unsaved, held_back(paths, store, topic), flagged)
