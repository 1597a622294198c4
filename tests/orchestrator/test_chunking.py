from hypothesis import given, settings
from hypothesis import strategies as st

from tacit.core.items import Level
from tacit.orchestrator.planning.chunking import cut_into_chunks
from tacit.orchestrator.store.datasets import ItemSummary

ANSWERS = {Level.EASY: 1, Level.MEDIUM: 4}
groups = st.lists(
    st.tuples(st.sampled_from([1, 3, 40, 700]), st.sampled_from(list(ANSWERS))), min_size=1, max_size=8
)


@settings(derandomize=True, max_examples=40, deadline=None)
@given(groups, st.booleans())
def test_chunks_hold_every_item_once_and_stop_only_between_groups(groups, staged):
    members = [(str(group), level) for group, (size, level) in enumerate(groups) for _ in range(size)]
    items = [
        ItemSummary(n, str(n), level, "c", group, "q", group) for n, (group, level) in enumerate(members)
    ]
    asked = []
    for chunk in cut_into_chunks(items, ANSWERS.get, seed=0, staged=staged):
        asked += chunk.positions
        assert 0 < len(chunk.positions) <= 512
        assert chunk.answers_through == sum(ANSWERS[items[n].level] for n in asked)
        if chunk.ends_cluster:
            begun = {items[n].cluster for n in asked}
            assert len(asked) == sum(item.cluster in begun for item in items)
    assert sorted(asked) == list(range(len(items)))
