from itertools import combinations

from hypothesis import given
from hypothesis import strategies as st

from thoughtdag.core.condense.fitting import fewest_oldest


@given(st.lists(st.integers(-3, 20), max_size=7), st.integers(-5, 80))
def test_it_is_the_first_of_the_smallest_sets_that_save_enough(savings, needed):
    sets = (
        list(each) for size in range(len(savings) + 1) for each in combinations(range(len(savings)), size)
    )
    enough = (each for each in sets if sum(savings[place] for place in each) >= needed)
    assert fewest_oldest(savings, needed) == next(enough, None)
