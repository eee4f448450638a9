"""This chooses the runs to condense so that a request fits into a number of tokens."""

from collections.abc import Sequence


def fewest_oldest(savings: Sequence[int], needed: int) -> list[int] | None:
    """Returns the places of the fewest savings that add up to `needed`, and of those the earliest.

    None if all of them together are not enough.
    """
    largest = sorted((each for each in savings if each > 0), reverse=True)
    number = next((number for number in range(len(largest) + 1) if sum(largest[:number]) >= needed), None)
    if number is None:
        return None
    chosen: list[int] = []
    for place, saving in enumerate(savings):
        if len(chosen) < number and saving > 0:
            largest.remove(saving)
            if saving + sum(largest[: number - len(chosen) - 1]) >= needed:
                chosen.append(place)
                needed -= saving
    return chosen
