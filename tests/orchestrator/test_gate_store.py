"""Replicas agree on which rollout a deployment is in."""

from concurrent.futures import ThreadPoolExecutor

from tacit.orchestrator.store.gates import GateStore
from tacit.orchestrator.store.tables import open_store


def test_polls_side_by_side_share_one_id_and_no_id_comes_back(postgres_url):
    store = GateStore(engine := open_store(postgres_url, 30))
    with ThreadPoolExecutor(8) as pool:
        rollouts = [set(pool.map(store.rollout_id, ["vlm"] * 8, [spec] * 8)) for spec in "aba"]
    assert store.unfinished_runs("gate", "gate now") == []
    engine.dispose()
    assert [len(ids) for ids in rollouts] == [1, 1, 1]
    assert len(set.union(*rollouts)) == 3
