"""This builds the right pane's sheet for each row of the contents. It runs in a thread."""

from collections.abc import Sequence
from typing import NamedTuple

from ...core.base.errors import Problem
from ...core.base.text import count, one_line
from ...core.memory.dossiers import review as dossier_review
from ...core.memory.dossiers.dossiers import Sentence
from ...core.memory.dossiers.observed import FILLED_BY
from ...core.memory.dossiers.review import UNINDEXED, Change
from ...core.memory.dossiers.view import View, view
from ...core.memory.overview import Project
from ...core.memory.profile import profile
from ...core.memory.profile.profile import Name
from ...core.memory.recall.search import Conversation, Found
from ...core.memory.refs import TurnRef
from ...core.memory.topics import inbox
from ...core.memory.topics.topic_words import similar
from ...core.store.settings import AMOUNTS
from ...core.text.masking import mask
from ...services import topics
from ..page import Page
from ..widgets.blocks import BLANK, Block, paragraph
from ..widgets.cells import Piece
from ..workbench import Workbench
from .cards import Card
from .contents import Contents, Mode, Place, Spot

FOLDED = 3  # hits shown of a session that is folded
NEWEST_TURNS = 1000
_ABOUT = {
    "preferences": "How you like things done, such as the language, the length or the tools.",
    "identity": "Who you are, such as your role and your field. Only what you stated yourself.",
}


class Sheet(NamedTuple):
    title: str
    cards: Sequence[Card]


class Line(NamedTuple):
    """This is one line of the profile."""

    text: str


class Written(NamedTuple):
    section: str
    sentence: Sentence | None  # None in a section that is empty


class Setting(NamedTuple):
    key: str


class Sheets:
    def __init__(self, app: Workbench[Page], place: Place, contents: Contents) -> None:
        self.app, self.place, self.contents = app, place, contents
        self.paths, self.store, self.palette = self.app.paths, self.app.services.store, self.app.palette
        self.key = self.app.keymap.key

    def of(self, spot: Spot, mode: Mode) -> Sheet:
        project = next((each for each in self.contents.projects if each.topic.id == spot.id), None)
        try:
            if spot.kind == "profile":
                return self.profile("identity" if spot.id == "identity" else "preferences")
            if spot.kind == "topic" and project:
                return {"dossier": self.dossier, "review": self.review, "turns": self.turns}[mode](project)
            if spot.kind == "found" and self.place.found:
                return self.found(self.place.found)
            others = {"inbox": self.inbox, "sources": self.sources, "settings": self.settings}
            return others.get(spot.kind, self.no_topic)()
        except Problem as problem:
            return Sheet("Cannot be read", [Card([paragraph((str(problem), self.palette.error))])])

    def prose(self, *texts: str) -> list[Card]:
        return [Card([paragraph((text, self.palette.muted)), BLANK]) for text in texts if text]

    def item(self, sign: Piece, *pieces: Piece) -> Block:
        return Block(pieces, margin=(f"{sign[0]} ", sign[1]), hanging=True)

    def chips(self, sources: Sequence[TurnRef]) -> list[Piece]:
        # Lines break at any space, even a no-break one.
        labels = [ref.chip.replace(" ", "·") for ref in sources] or ["yours"]
        return [(f" [{label}]", self.palette.reference) for label in dict.fromkeys(labels)]

    def profile(self, name: Name) -> Sheet:
        palette, lines = self.palette, profile.read(self.paths, name)
        cards = [
            Card([self.item(("•", palette.dim), (mask(line), palette.text))], Line(line)) for line in lines
        ]
        if groups := similar(lines):
            keys = f"{self.key('memory_remove')} removes one, {self.key('propose_topics')} asks a model"
            cards.append(
                Card([BLANK, paragraph(("These read alike", palette.heading), (f"  {keys}", palette.dim))])
            )
            for group in groups:
                for sign, line in zip(["┌", *"│" * (len(group) - 2), "└"], group, strict=True):
                    cards.append(
                        Card([self.item((sign, palette.warning), (mask(line), palette.muted))], Line(line))
                    )
        learning = "Say “I prefer…” or “I am a…” in a question, and it is proposed here."
        empty = self.prose(
            f"{_ABOUT[name]} Every line goes with every question that you ask.",
            f"{self.key('memory_add')} adds a line. {self.key('import_memories')} imports a pasted list.",
            learning if self.app.settings.memory.update else "",
        )
        proposed = [
            Card(
                [
                    self.item(("?", palette.warning), (each.text, palette.muted)),
                    *(
                        self.item((" ", palette.dim), (f"in place of: {mask(old)}", palette.dim))
                        for old in each.replaces
                        if old != each.text
                    ),
                ],
                each,
            )
            for each in profile.proposals(self.paths)
            if each.name == name
        ]
        if proposed:
            keys = f"{self.key('memory_open')} adds one, {self.key('memory_remove')} rejects it"
            heading = paragraph(("Proposed, and not sent", palette.heading), (f"  {keys}", palette.dim))
            proposed.insert(0, Card([BLANK, heading] if cards else [heading]))
        return Sheet(f"{name.title()} · sent with every question", cards + proposed or empty)

    def no_topic(self) -> Sheet:
        if self.contents.problem:
            raise Problem(self.contents.problem)
        return Sheet(
            "Topics",
            self.prose(
                "Each project is a topic. One that you add gathers its turns on one subject. A topic's "
                "dossier sums them up, with a source for every sentence, and is recalled when it applies.",
                f"{self.key('add_topic')} adds a topic. {self.key('propose_topics')} asks a model for some.",
            ),
        )

    def dossier(self, project: Project) -> Sheet:
        palette, topic = self.palette, project.topic
        page = view(self.paths, self.store, topic)
        title = f"{topic.name} · {count(project.turns, 'turn')}"
        if project.built and project.new:
            title += f" · {project.new:,} new"
        if page.observed:
            title += " · as observed"
        waiting = f"{count(project.review, 'change')} to review: {self.key('review_dossier')}"
        cards = [Card([paragraph((f"± {waiting}", palette.warning)), BLANK])] if project.review else []
        if project.facts:
            cards += self.prose(f"{count(project.facts, 'filed fact')} will be merged at the next update.")
        if not (project.turns or project.built):
            return Sheet(
                title,
                cards
                + self.prose(
                    f"No turn has its words yet. {self.key('edit_topic')} changes its name and sentence."
                ),
            )
        for place, (section, sentences) in enumerate(page.sections.items()):
            heading = paragraph((section, palette.heading))
            cards.append(Card([BLANK, heading] if place else [heading]))
            cards += [self._sentence(page, section, each) for each in sentences]
            if not sentences:
                empty = FILLED_BY.get(section, "Nothing yet.") if page.observed else "Nothing yet."
                cards.append(
                    Card([self.item((" ", palette.dim), (empty, palette.dim))], Written(section, None))
                )
        return Sheet(title, cards)

    def _sentence(self, page: View, section: str, sentence: Sentence) -> Card:
        palette, pieces = self.palette, self.chips(sentence.sources)
        sign, style = ("•", palette.dim), palette.text
        if held := page.held.get(sentence):
            sign, style = ("⊘", palette.warning), palette.muted
            pieces.append((f" held back: its turn is {held}", palette.warning))
        elif reason := page.outdated.get(sentence):
            sign = ("?", palette.warning)
            pieces.append((f" possibly out of date: {reason}", palette.warning))
        block = self.item(sign, (sentence.text, style), *pieces)
        return Card([block], Written(section, sentence), sentence.sources, sentence.text)

    def review(self, project: Project) -> Sheet:
        changes = dossier_review.pending(self.paths, self.store, project.topic)
        cards = []
        for section in dict.fromkeys(each.section for each in changes):
            cards.append(Card([paragraph((section, self.palette.heading))]))
            cards += [self._change(each) for each in changes if each.section == section]
        how = " · as observed" if any(each.extractive for each in changes) else ""
        title = f"Review · {project.topic.name} · {count(len(changes), 'change')}{how}"
        return Sheet(title, cards or self.prose("Nothing waits for review."))

    def _change(self, change: Change) -> Card:
        palette = self.palette
        blocks = [
            self.item((sign, style), (sentence.text, style), *self.chips(sentence.sources))
            for sign, sentence, style in (
                *(("−", old, palette.error) for old in change.removed),
                ("+", change.new, palette.good),
            )
            if sentence
        ]
        if change.held:
            keys = f"{self.key('accept_change')} removes it; {self.key('reject_change')} keeps it as your own"
            cause = "Held back: its turn is " + (UNINDEXED if change.held == UNINDEXED else change.held)
            blocks.append(self.item(("⊘", palette.warning), (f"{cause}. {keys}.", palette.warning)))
        return Card(blocks, change, change.sentence.sources, change.sentence.text)

    def turns(self, project: Project) -> Sheet:
        palette, cards = self.palette, []
        turns, total = topics.turns_of(self.app.services, project.topic, NEWEST_TURNS)
        for turn, asked in turns:
            left = (("● " if turn.new else "  ", palette.accent), (asked, palette.text))
            right = ((turn.ref.chip, palette.reference), (f" {turn.origin:>7}", palette.dim))
            cards.append(Card([Block(left, right=right)], turn, (turn.ref,), project.topic.name))
        newest = f"newest {NEWEST_TURNS:,} of " if total > NEWEST_TURNS else ""
        empty = f"No turn carries this label. Find one with {self.key('search_memory')}, and label it there."
        return Sheet(f"{project.topic.name} · {newest}{count(total, 'turn')}", cards or self.prose(empty))

    def inbox(self) -> Sheet:
        palette = self.palette
        cards = [
            Card(
                [self.item(("•", palette.dim), (fact.text, palette.text), *self.chips(sources))],
                fact,
                sources,
                fact.text,
            )
            for fact in inbox.waiting(self.paths)
            for sources in [fact.draft.new.sources if fact.draft.new else ()]
        ]
        empty = "Empty. A decision that you state (“we decided…”) waits here when no topic claims it."
        return Sheet("Inbox", cards or self.prose(empty))

    def found(self, found: Found) -> Sheet:
        palette, cards = self.palette, self.prose(*found.notes, "" if found.exact else found.summary)
        for dossier in found.dossiers:
            blocks = [
                Block(((f"≡ {dossier.name}", palette.heading),), right=(("dossier", palette.reference),))
            ]
            blocks += [
                self.item((" ", palette.dim), (text, palette.text)) for text in dossier.sentences[:FOLDED]
            ]
            cards.append(Card(blocks, Spot("topic", dossier.topic)))
        for each in found.conversations:
            cards += self._conversation(each, found.phrase)
        return Sheet(f"“{one_line(found.phrase, 30)}” · {count(found.total, 'turn')}", cards)

    def _conversation(self, group: Conversation, phrase: str) -> list[Card]:
        palette = self.palette
        origin = f"{group.runner} {'memory file' if group.memory_file else group.matches[0].hit.time[:10]}"
        cards = [Card([Block(((group.title, palette.heading),), right=((origin, palette.reference),))])]
        unfolded = (group.runner, group.session) in self.place.unfolded
        shown = group.matches if unfolded else group.matches[:FOLDED]
        for hit, text, why in shown:
            flag = [(f"⊘ {why} ", palette.warning)] if why else []
            block = self.item((f"{hit.turn:>3}", palette.dim), *flag, (text, palette.text))
            cards.append(Card([block._replace(marks=(phrase,))], hit, (TurnRef.of_hit(hit),), phrase))
        if more := len(group.matches) - len(shown):
            cards.append(Card([paragraph((f"    ▸ {more:,} more", palette.muted))], group))
        return cards

    def sources(self) -> Sheet:
        palette = self.palette
        counts, files = topics.sources(self.app.services)
        cards = [Card([paragraph(("Choose the folders that are read…", palette.text))], Spot("sources"))]
        cards.append(Card([BLANK, paragraph(("Conversations", palette.heading))]))
        for runner, (sessions, turns) in counts.items():
            figures = (f"{count(sessions, 'session')} · {count(turns, 'turn')}", palette.muted)
            cards.append(Card([Block(((f"  {runner}", palette.text),), right=(figures,))]))
        none = Card([paragraph(("  none found", palette.dim))])
        if not counts:
            cards.append(none)
        cards.append(Card([BLANK, paragraph(("Your agents' memory files, read only", palette.heading))]))
        for hit in files:
            line = Block(((f"  {mask(hit.title)}", palette.text),), right=((hit.runner, palette.reference),))
            cards.append(Card([line], hit, (TurnRef.of_hit(hit),)))
        if not files:
            cards.append(none)
        return Sheet("Sources", cards)

    def settings(self) -> Sheet:
        palette, memory = self.palette, self.app.settings.memory
        try:
            model = topics.decision_model(self.app.services)
            decider = model.spec if model else "off"
        except Problem:
            decider = f"{memory.decision_model} (not connected)"
        listed = (
            (
                "recall",
                "Recall when asking",
                memory.recall,
                "Past turns and dossiers that bear on a question go with it.",
            ),
            (
                "update",
                "Update from conversations",
                memory.update,
                "Standing statements are noted, each with undo.",
            ),
            (
                "decision_model",
                "Decision model",
                decider,
                "At each question it picks what to recall and to note. Off, rules do.",
            ),
            (
                "amount",
                "Amount",
                f"{memory.amount} · {AMOUNTS[memory.amount]:,} tokens",
                "The most that recall brings.",
            ),
        )
        cards = []
        for key, name, value, about in listed:
            shown = value if isinstance(value, str) else "[x] on" if value else "[ ] off"
            line = Block(((name, palette.strong),), right=((shown, palette.accent),))
            cards += [Card([line, paragraph((about, palette.muted))], Setting(key)), Card([BLANK])]
        return Sheet("Settings", cards)
