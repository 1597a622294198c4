"""The planner and the prefix tree, which hold no tensors."""

import subprocess
import sys

from hypothesis import given, settings
from hypothesis import strategies as st

from tacit.inference.backends.hf.planner import Block, Picture, PrefixTree, Prompt, lineage, plan_passes

# Long runs of few tokens, so that sequences often share long prefixes.
sequences = st.lists(st.tuples(st.integers(0, 2), st.sampled_from([1, 7, 20])), min_size=1, max_size=5).map(
    lambda runs: tuple(token for token, count in runs for _ in range(count))
)


def seen_through(anchor, contents):
    return tuple(
        token for link in reversed(list(lineage(anchor))) for token in contents[link.block][: link.length]
    )


def run_tokens(prompts, limit=1000):
    return sum(len(s) for segments in plan_passes([(p, None) for p in prompts], limit) for s in segments)


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(st.tuples(sequences, st.booleans()), max_size=8), st.integers(1, 60))
def test_every_prompt_sees_exactly_its_own_tokens_and_picture(cases, limit):
    pictures = [Picture({}, ()), Picture({}, ())]
    prompts = [Prompt(None, tokens, 0, pictures[which]) for tokens, which in cases]
    contents, finished = {}, []
    for segments in plan_passes([(prompt, None) for prompt in prompts], limit):
        assert 0 < sum(map(len, segments)) <= limit
        for segment in segments:
            before = seen_through(segment.block.after, contents)
            for piece in segment.pieces:
                own = tuple((token, piece.prompt.picture) for token in piece.tokens)
                whole = tuple((token, piece.prompt.picture) for token in piece.prompt.tokens)
                assert len(before) == piece.start
                assert before + own == (whole if segment.final else whole[: len(before + own)])
                if segment.final:
                    finished.append(piece.prompt)
                else:
                    contents[segment.block] = own
    assert sorted(finished, key=id) == sorted(prompts, key=id)


@settings(derandomize=True, deadline=None, max_examples=100)
@given(sequences, st.lists(sequences, min_size=1, max_size=4), st.integers(1, 60))
def test_a_two_way_picture_is_never_cut(shots, questions, limit):
    picture = Picture({}, tuple(range(-1, -31, -1)), two_way=True)
    prompts = [Prompt(None, shots + picture.tokens + question, 0, picture) for question in questions]
    passes = list(plan_passes([(prompt, None) for prompt in prompts], limit))
    pieces = [piece for segments in passes for segment in segments for piece in segment.pieces]
    assert {sum(token < 0 for token in piece.tokens) for piece in pieces} - {0} == {30}
    assert all(0 < sum(map(len, segments)) < limit + 30 for segments in passes)
    ends = [piece.prompt for piece in pieces if piece.start + len(piece.tokens) == len(piece.prompt.tokens)]
    assert sorted(ends, key=id) == sorted(prompts, key=id)


def test_a_picture_and_nested_shots_behind_it_run_once():
    picture, shots = (-1,) * 32, tuple(range(100, 200))
    prompts = [
        Prompt(None, picture + shots[:count] + (question,) * 10, 0)
        for count in (0, 50, 100)
        for question in (1, 2)
    ]
    assert run_tokens(prompts) == 32 + 100 + 6 * 10


def insert(tree, tokens, contents):
    match = tree.match(tokens)
    if match.length < len(tokens):
        block = Block(match.end)
        contents[block] = tokens[match.length :]
        tree.add(block, contents[block])


@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.lists(st.tuples(sequences, st.integers(0, 200)), max_size=10))
def test_a_match_is_always_a_true_prefix_and_the_budget_holds(steps):
    tree, contents = PrefixTree(), {}
    for tokens, budget in steps:
        insert(tree, tokens, contents)
        assert tree.match(tokens).length == len(tokens)
        tree.trim(budget)
        assert tree.size <= budget
        for earlier, _ in steps:
            match = tree.match(earlier)
            assert seen_through(match.end, contents) == earlier[: match.length]


def test_shots_that_merge_at_the_boundary_share_only_their_real_tokens():
    tree = PrefixTree()
    insert(tree, (1, 2, 3, 99), {})
    assert tree.match((1, 2, 3, 9, 9, 4)).length == 3


def test_the_least_recently_used_branch_goes_first():
    tree = PrefixTree()
    for tokens in [(1, 2), (1, 2, 3, 3), (1, 2, 4, 4), (1, 2, 3, 3)]:
        insert(tree, tokens, {})
    tree.trim(4)
    assert (tree.match((1, 2, 3, 3)).length, tree.match((1, 2, 4, 4)).length) == (4, 2)


def test_they_load_without_torch():
    code = "import sys, tacit.inference.backends.hf.planner; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", code], check=False).returncode == 0
