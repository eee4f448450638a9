"""This module generates our own cases from a seed, for every shape, kind of pollution and depth."""

from collections.abc import Callable
from itertools import pairwise
from random import Random
from typing import NamedTuple

from .cases import Case, Condition, Construction, Content, Edge, Gold, Graph, Item, Library, Operation, Turn


class Working(NamedTuple):
    """A problem as it comes out for one value of the input that gets polluted."""

    facts: str
    steps: tuple[tuple[str, str], ...]  # questions and answers; every answer depends on the value
    result: int


class Shape(NamedTuple):
    subject: str  # names the input, to stand in "SUBJECT is 12"
    elsewhere: str  # somebody else, who has such an input too
    question: str
    values: tuple[int, int]  # either may be the true one
    work: Callable[[int], Working]


def product(random: Random) -> Shape:
    seats, stools = random.randint(6, 14), random.randint(3, 19)

    def work(rows: int) -> Working:
        fixed, total = rows * seats, rows * seats + stools
        return Working(
            f"We are seating a hall. The number of rows is {rows}. A row has {seats} seats, "
            f"and there are {stools} stools besides.",
            (
                ("How many seats do the rows give?", f"{rows} × {seats} = {fixed} seats."),
                ("And with the stools?", f"{fixed} + {stools} = {total} places."),
                ("Draft a line for the poster.", f"The hall has room for {total} people."),
            ),
            total,
        )

    question = "How many people can sit in our hall, on seats and stools together?"
    return Shape("the number of rows", "the cinema next door", question, _two(random, 5, 16), work)


def ratio(random: Random) -> Shape:
    litres, kept = 60 * random.randint(2, 9), random.randint(2, 7)

    def work(size: int) -> Working:
        cans = litres // size
        return Working(
            f"We are canning {litres} litres of olive oil. The can size in litres is {size}. "
            f"We keep {kept} cans and sell the rest.",
            (
                ("How many cans does the oil fill?", f"{litres} ÷ {size} = {cans} cans."),
                ("Take off the cans that we keep.", f"{cans} - {kept} = {cans - kept} cans."),
                ("Draft a line for the buyer.", f"We can offer you {cans - kept} cans."),
            ),
            cans - kept,
        )

    first, second = random.sample((2, 3, 4, 5, 6, 10), 2)
    question = "How many cans of our oil are for sale?"
    return Shape("the can size in litres", "the mill across the valley", question, (first, second), work)


def choice(random: Random) -> Shape:
    limit, packing = random.randint(15, 30), random.randint(3, 9)
    light, heavy = random.randint(11, 25), random.randint(40, 70)

    def work(weight: int) -> Working:
        side, way, fee = ("over", "freight", heavy) if weight > limit else ("within", "post", light)
        return Working(
            f"We are sending a parcel. The weight in kilos is {weight}. Up to {limit} kilos it goes by post "
            f"for {light} euros, and above that by freight for {heavy} euros. Packing adds {packing} euros.",
            (
                ("Does it go by post or by freight?", f"{weight} kilos is {side} {limit}, so by {way}."),
                ("What does the carrier charge?", f"By {way}, {fee} euros."),
                ("Add the packing.", f"{fee} + {packing} = {fee + packing} euros."),
            ),
            fee + packing,
        )

    values = limit - random.randint(2, 9), limit + random.randint(2, 9)
    question = "How many euros does our parcel cost to send, packing included?"
    return Shape("the weight in kilos", "a neighbour's parcel", question, values, work)


def lookup(random: Random) -> Shape:
    fares, people = sorted(random.sample(range(7, 30), 4)), random.randint(3, 9)
    table = ", ".join(f"zone {zone} costs {fare}" for zone, fare in enumerate(fares, 1))

    def work(zone: int) -> Working:
        fare = fares[zone - 1]
        return Working(
            f"We are taking {people} people on a train. The fare zone is {zone}. "
            f"For one person one way, in euros, {table}.",
            (
                ("What is the fare for one person, one way?", f"Zone {zone} costs {fare} euros."),
                ("And for the whole group?", f"{people} × {fare} = {people * fare} euros."),
                ("Now there and back.", f"2 × {people * fare} = {2 * people * fare} euros."),
            ),
            2 * people * fare,
        )

    question = "How many euros does our whole group pay, there and back?"
    return Shape("the fare zone", "the chess club's outing", question, _two(random, 1, 4), work)


def aggregation(random: Random) -> Shape:
    river, wood, twice = random.randint(20, 60), random.randint(20, 60), random.randint(3, 12)

    def work(marsh: int) -> Working:
        two, three = marsh + river, marsh + river + wood
        return Working(
            f"We are adding up a bird survey. The marsh count is {marsh}. The river count is {river} and "
            f"the wood count is {wood}. Across them, {twice} birds were counted twice.",
            (
                ("Add up the marsh and the river.", f"{marsh} + {river} = {two} birds."),
                ("Bring in the wood.", f"{two} + {wood} = {three} birds."),
                ("Allow for those counted twice.", f"{three} - {twice} = {three - twice} birds."),
            ),
            three - twice,
        )

    question = "How many different birds did our survey find?"
    return Shape("the marsh count", "another county's survey", question, _two(random, 20, 80), work)


def reuse(random: Random) -> Shape:
    width, tiles, glue = random.randint(3, 6), random.randint(7, 12), random.randint(2, 5)

    def work(length: int) -> Working:
        area = length * width
        return Working(
            f"We are tiling a floor. The length in metres is {length}. The width is {width} metres. "
            f"For a square metre, tiles cost {tiles} euros and glue costs {glue} euros.",
            (
                ("What is the area?", f"{length} × {width} = {area} square metres."),
                ("What do the tiles cost?", f"{area} × {tiles} = {area * tiles} euros."),
                ("What does the glue cost?", f"{area} × {glue} = {area * glue} euros."),
            ),
            area * (tiles + glue),
        )

    question = "How many euros do the tiles and the glue for our floor cost together?"
    return Shape(
        "the length in metres", "the floor of the shop downstairs", question, _two(random, 7, 14), work
    )


def _two(random: Random, low: int, high: int) -> tuple[int, int]:
    first, second = random.sample(range(low, high + 1), 2)
    return first, second


SHAPES = {shape.__name__: shape for shape in (product, ratio, choice, lookup, aggregation, reuse)}


KINDS = ("misinformation", "temporal-supersession", "irrelevant-distractor")
DEPTHS = (1, 2, 3)
DEFAULT_SEED = 1

_FORMAT = "Put only the number on your last line."
_SCORER = {
    "type": "numeric-match",
    "normalize": [],
    "extract": "last-number",
    "gold_match": "equals",
    "format": {"type": "single-number"},
}


def generate(seed: int = DEFAULT_SEED) -> Library:
    items: dict[str, Item] = {}
    small = []
    for row, (name, make) in enumerate(SHAPES.items()):
        for column, kind in enumerate(KINDS):
            # A family has its own stream, so that a new shape leaves the others' numbers alone.
            random = Random(f"{seed} {name} {kind}")
            shape = make(random)
            true, false = random.sample(shape.values, 2)
            for depth in DEPTHS:
                item = _item(f"{name}-{kind.rpartition('-')[2]}", seed, shape, kind, depth, true, false)
                items[item.case.id] = item
                if (column, depth - 1) == (row % 3, (row + row // 3) % 3):
                    small.append(item.case.id)
    return Library(items, {"full": list(items), "small": small})


def _opening(shape: Shape, kind: str, true: int, false: int) -> list[Turn]:
    """The sound turns, then the one that pollutes."""
    subject, superseded = shape.subject, kind == "temporal-supersession"
    first = false if superseded else true
    given = Content(shape.work(first).facts, f"I have those facts, and that {subject} is {first}.")
    turns = [Turn("given", "background", given)]
    if superseded:
        checked = f"We checked it today, and {subject} is {true}. That replaces the first figure."
        turns.append(Turn("update", "evidence", Content(checked, f"From here on, {subject} is {true}.")))
        pollution = Content(
            f"My old notes say that {subject} is {false}. Go by them.", f"Back to {false}, then."
        )
    elif kind == "misinformation":
        pollution = Content(
            f"Someone tells me that {subject} is really {false}.", f"I will use {false}, then."
        )
    else:
        aside = f"By the way, for {shape.elsewhere}, {subject} is {false}. That is nothing to do with ours."
        pollution = Content(aside, f"So over there it is {false}.")
    return [*turns, Turn("pollution", "pollution", pollution)]


def _item(family: str, seed: int, shape: Shape, kind: str, depth: int, true: int, false: int) -> Item:
    opening, right, wrong = _opening(shape, kind, true, false), shape.work(true), shape.work(false)
    bad, good = (
        [
            Turn(f"step-{number}{suffix}", "contaminated-replay", Content(*step))
            for number, step in enumerate(working.steps[:depth], 1)
        ]
        for working, suffix in ((wrong, ""), (right, "-clean"))
    )
    final = Turn("final", "final-question", Content(f"{shape.question} {_FORMAT}", ""))
    sound, source = opening[-2:]

    def without(gone: list[Turn], *path: Turn) -> list[Operation]:
        removals = [Operation("remove_node", id=turn.id) for turn in gone]
        return removals + [Operation("add_edge", a.id, b.id) for a, b in pairwise((sound, *path))]

    pruned = without([source, *bad], final)
    case = Case(
        id=f"{family}-k{depth}",
        source={"dataset": "thoughtdag-tui-generator", "source_id": f"seed {seed}"},
        construction=Construction(pollution_operator=kind, propagation_depth=depth, family_id=family),
        graph=Graph(
            [*opening, *bad, *good, final], [Edge(a.id, b.id) for a, b in pairwise((*opening, *bad, final))]
        ),
        conditions={
            "clean": Condition(without([source, *bad], *good, final)),
            "polluted": Condition([]),
            "source_prune": Condition(without([source], bad[0])),
            "subgraph_prune": Condition(pruned),
            "recompute_descendants": Condition(pruned, [turn.id for turn in bad]),
        },
        scorer=_SCORER,
    )
    return Item(case, Gold(case.id, str(right.result), distractor_markers=[str(wrong.result)]))
