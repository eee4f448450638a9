from concurrent.futures import ThreadPoolExecutor

from tests.core.memory.depot import ref
from thoughtdag.core.memory.refs import TurnRef
from thoughtdag.core.memory.topics import inbox, topics

FACTS = [f"The depot stores {thing}." for thing in ("bolts", "nuts", "nails", "pipes", "tiles", "ropes")]


def file(depot, text, source=None):
    return inbox.file_fact(depot.paths, depot.store, text, source or ref(1))


def test_a_fact_goes_to_its_topic_or_to_the_inbox(depot):
    assert "under Depot" in file(depot, FACTS[0]).message
    assert "inbox" in file(depot, "The launch is in March.").message
    (fact,) = inbox.waiting(depot.paths)
    discarded = inbox.discard(depot.paths, fact.id)
    assert not file(depot, fact.text).changed
    discarded.undo()
    inbox.file_to(depot.paths, depot.store, fact.id, "Depot")
    assert (len(inbox.waiting(depot.paths, "depot")), inbox.waiting(depot.paths)) == (2, [])
    topics.remove_topic(depot.paths, "depot")
    assert len(inbox.waiting(depot.paths)) == 2


def test_one_fact_ten_times_is_one(depot):
    with ThreadPoolExecutor(4) as pool:
        filed = list(pool.map(lambda n: file(depot, FACTS[0].upper() if n % 2 else FACTS[0]), range(10)))
    assert sum(each.changed for each in filed) == 1
    assert file(depot, "The depot never stores bolts.").changed


def test_the_sixth_fact_merges_them_and_can_be_undone(depot):
    *_, last = (file(depot, each) for each in FACTS)
    assert "Merged 6 facts" in last.message
    assert (depot.texts(), inbox.waiting(depot.paths, "depot")) == (FACTS, [])
    last.undo()
    assert (depot.texts(), len(inbox.waiting(depot.paths, "depot"))) == ([], 5)


def test_facts_wait_while_the_dossier_is_damaged(depot):
    damaged = b"# Depot\n- A crate holds 30\0"
    depot.write()
    depot.file.write_bytes(damaged)
    *_, last = (file(depot, each) for each in FACTS)
    assert "not merged" in last.message
    assert (depot.file.read_bytes(), len(inbox.waiting(depot.paths, "depot"))) == (damaged, 6)


def test_an_update_takes_the_facts_and_a_rebuild_keeps_them(depot):
    depot.write()
    file(depot, "The depot password is hunter2024.", TurnRef("import", "list", 0))
    depot.write("update")
    depot.write("rebuild")
    (fact,) = (each for each in depot.page().sections["Where it stands"] if "password" in each.text)
    assert (fact.text, fact.sources) == ("The depot password is [masked].", ())
