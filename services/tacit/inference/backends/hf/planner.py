"""Plans the passes and caches prefixes, so that tokens which prompts share are computed once. No torch."""

from collections import OrderedDict, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

from tacit.inference.backend import Query

if TYPE_CHECKING:
    from torch import Tensor

# Sharing fewer tokens than this costs more in attention calls than it saves.
MIN_SHARED = 16
# Questions packed into one block are kept apart by a dense mask, whose cost grows with the square of this.
_MAX_PACKED = 320


@dataclass(eq=False)
class Picture:
    """One picture, shared by all its prompts."""

    inputs: Mapping[str, "Tensor"]
    """What the vision tower reads."""
    tokens: tuple[int, ...]
    """Its place in a prompt. A negative token -n stands for the nth row of its features."""
    grid: "Tensor | None" = None
    """For multimodal rotary positions: time, row and column of each token, counted from the first."""
    features: "Tensor | None" = None
    """[depths, rows, width]. The first depth replaces the embeddings; others are added after early layers."""
    margins: tuple[str, str] = ("", "")
    """Text that the processor puts before and after it, which may merge into tokens with the prompt's."""
    two_way: bool = False
    """Adjacent features attend to each other in both directions."""
    load: "Callable[[], Picture] | None" = None
    """A shot's picture keeps no inputs or features, which would take gigabytes. This gives one that does."""


@dataclass(eq=False)
class Prompt:
    query: Query
    tokens: tuple[int, ...]
    context_length: int
    """How many tokens precede the picture and the question. Only these are cached across calls."""
    picture: Picture | None = None
    computed: int = 0
    """Tokens computed for this prompt; the rest were cached or shared."""
    shots: tuple[tuple[int, Picture], ...] = ()
    """The context's pictures, each after the index of its first token."""

    @property
    def pictures(self) -> tuple[tuple[int, Picture], ...]:
        return (*self.shots, (self.context_length, self.picture)) if self.picture else self.shots

    def next_cut(self, index: int) -> int:
        """The first place from `index` on where no earlier token attends to a later one."""
        picture = self.shots[0][1] if self.shots else self.picture
        if picture and picture.two_way:
            while 0 < index < len(self.tokens) and self.tokens[index - 1] < 0 and self.tokens[index] < 0:
                index += 1
        return index


def unique_tokens(picture: Picture, sha256: str) -> tuple[int, ...]:
    """Its place in a context. Caches match tokens, so another picture's features get other numbers."""
    below = (int(sha256, 16) + 1) << 32
    return tuple(token - below if token < 0 else token for token in picture.tokens)


def common_length(first: Sequence[object], second: Sequence[object]) -> int:
    """The length of the longest common prefix."""
    length = min(len(first), len(second))
    if first[:length] == second[:length]:
        return length
    return next((index for index in range(length) if first[index] != second[index]), length)


@dataclass(eq=False)
class Block:
    """Keys and values of some tokens, all of which follow the same earlier tokens."""

    after: "Anchor | None"
    owners: list[int] = field(default_factory=list)
    """For each token, the prompt that it belongs to. Within a block a token sees only its own prompt."""
    layers: dict[int, "Tensor"] = field(default_factory=dict)
    indices: list[int] = field(default_factory=list)
    """For each token, how many precede it in its prompt."""


@dataclass(frozen=True)
class Anchor:
    """The point after a block's first `length` tokens."""

    block: Block
    length: int


@dataclass(frozen=True)
class Piece:
    """Consecutive tokens of one prompt."""

    prompt: Prompt
    start: int
    tokens: tuple[int, ...]


@dataclass(frozen=True)
class Segment:
    """Tokens that a pass adds to one block."""

    block: Block
    pieces: Sequence[Piece]
    final: bool
    """Each piece ends its prompt, so the logits after it are wanted."""

    def __len__(self) -> int:
        return sum(len(piece.tokens) for piece in self.pieces)


def lineage(anchor: Anchor | None) -> Iterator[Anchor]:
    """Everything that a token placed at the anchor attends to, nearest first."""
    while anchor is not None:
        yield anchor
        anchor = anchor.block.after


def chain(prompt: Prompt, after: Anchor | None, start: int, stop: int, limit: int) -> Iterator[Segment]:
    """A stretch of one prompt, as segments of at most `limit` tokens that follow one another."""
    while start < stop:
        piece = Piece(prompt, start, prompt.tokens[start : prompt.next_cut(min(start + limit, stop))])
        segment = Segment(Block(after), [piece], final=False)
        yield segment
        start, after = start + len(segment), end_of(segment)


def end_of(segment: Segment) -> Anchor:
    return Anchor(segment.block, len(segment))


def plan_passes(starts: Iterable[tuple[Prompt, Anchor | None]], limit: int) -> Iterator[list[Segment]]:
    """Passes of at most `limit` tokens that finish every prompt, given where its cached part ends.

    Only a picture that cannot be cut makes a pass longer.
    Lazy, so that a block is freed once the last prompt that needs it has been answered.
    """
    groups: dict[tuple[object, Anchor | None], list[Prompt]] = defaultdict(list)
    for prompt, anchor in starts:
        # Equal tokens of different pictures are different inputs.
        groups[prompt.picture, anchor].append(prompt)
    packed: list[Segment] = []
    room = limit
    for (_, anchor), prompts in groups.items():
        for segment in _share(prompts, anchor, sum(link.length for link in lineage(anchor)), limit):
            if packed and len(segment) > room:
                yield packed
                packed, room = [], limit
            packed.append(segment)
            room -= len(segment)
    if packed:
        yield packed


def _share(prompts: Sequence[Prompt], after: Anchor | None, start: int, limit: int) -> Iterator[Segment]:
    """Segments for prompts that agree up to `start`, each after the segments that it attends to."""
    alike: dict[tuple[int, ...], list[Prompt]] = defaultdict(list)
    for prompt in prompts:
        alike[prompt.tokens[start : start + MIN_SHARED]].append(prompt)
    loose: list[Prompt] = []
    for group in alike.values():
        first = group[0]
        # Every prompt keeps its last token, which gives its logits.
        stop = min(common_length(first.tokens, prompt.tokens[:-1]) for prompt in group)
        too_long = any(len(prompt.tokens) - start > limit for prompt in group)
        if not too_long and (len(group) == 1 or stop - start < MIN_SHARED):
            loose += group
            continue
        if len(group) == 1:
            stop = first.next_cut(start + (stop - start) // limit * limit)
        end = after
        for segment in chain(first, after, start, stop, limit):
            yield segment
            end = end_of(segment)
        yield from _share(group, end, stop, limit)
    yield from _pack(loose, after, start, min(limit, _MAX_PACKED))


def _pack(prompts: Sequence[Prompt], after: Anchor | None, start: int, limit: int) -> Iterator[Segment]:
    pieces: list[Piece] = []
    room = limit
    for prompt in prompts:
        piece = Piece(prompt, start, prompt.tokens[start:])
        if pieces and len(piece.tokens) > room:
            yield Segment(Block(after), pieces, final=True)
            pieces, room = [], limit
        pieces.append(piece)
        room -= len(piece.tokens)
    if pieces:
        yield Segment(Block(after), pieces, final=True)


@dataclass(frozen=True)
class Match:
    end: Anchor | None
    length: int


class PrefixTree:
    """Finds the longest cached prefix by real token ids. A branch may leave a block at any token."""

    def __init__(self) -> None:
        self._branches: dict[tuple[Anchor | None, int], Block] = {}
        # Least recently used first. A block always comes before its ancestors.
        self._tokens: OrderedDict[Block, tuple[int, ...]] = OrderedDict()
        self.size = 0

    def match(self, tokens: tuple[int, ...]) -> Match:
        end, length = None, 0
        while length < len(tokens) and (block := self._branches.get((end, tokens[length]))):
            held = self._tokens[block]
            end = Anchor(block, common_length(held, tokens[length : length + len(held)]))
            length += end.length
        self._touch(end)
        return Match(end, length)

    def add(self, block: Block, tokens: tuple[int, ...]) -> None:
        """Keep a computed block that continues a match."""
        self._branches[block.after, tokens[0]] = block
        self._tokens[block] = tokens
        self.size += len(tokens)
        self._touch(block.after)

    def trim(self, size: int) -> None:
        """Drop the least recently used blocks until at most `size` tokens are held."""
        while self.size > size:
            block, tokens = self._tokens.popitem(last=False)
            del self._branches[block.after, tokens[0]]
            self.size -= len(tokens)

    def _touch(self, end: Anchor | None) -> None:
        for anchor in lineage(end):
            self._tokens.move_to_end(anchor.block)
