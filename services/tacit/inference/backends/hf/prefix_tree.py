"""The cache of prefixes that outlive a call, such as the shots. No tensors here."""

from collections import OrderedDict
from dataclasses import dataclass

from tacit.inference.backends.hf.planner import Anchor, Block, lineage
from tacit.inference.backends.hf.prompt import common_length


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
