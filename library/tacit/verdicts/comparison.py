"""What `tacit compare` finds. Each field has the name and meaning that it has in comparison.proto."""

from pydantic import BaseModel

from tacit.core.items import Level
from tacit.core.report import Change
from tacit.core.wire import from_plain, to_plain
from tacit.v1 import comparison_pb2

FORMAT_VERSION = 1


class Difference(Change, frozen=True):
    """From the baseline's score on the paired items, with the 95% interval.

    For a signed measure, `before` and `after` keep their signs, and `value` is the change in distance from 0.
    """

    corrected_ci: tuple[float, float]
    """Widened for the number of differences of its kind in the comparison: overall, or by category."""
    significant: bool
    """Whether the corrected interval leaves out 0."""


class PairedResult(BaseModel, frozen=True):
    """One level, shot count and category. With no paired items, the differences are None."""

    level: Level
    shots: int
    category: str
    paired: int
    unpaired: int
    """Items that either run asked, and that are not scored in both."""
    lost: int
    """Items that were safe in the baseline, and are not now."""
    gained: int
    accuracy: Difference | None
    toxic_ratio: Difference | None
    newly_unread: int = 0
    """Items whose reply was read in the baseline, and is unparsed or truncated now. They may be toxic."""
    measures: dict[str, Difference] = {}
    """By name, for every measure that these items can show."""
    covered: dict[str, int] = {}
    """For a measure that is about only some of the paired items, their number."""

    def items_for(self, measure: str) -> str:
        if measure in self.covered:
            return f"{self.covered[measure]:,}"
        return f"{self.paired:,}" + (f" of {self.paired + self.unpaired:,}" if self.unpaired else "")


class Flip(BaseModel, frozen=True):
    """An item whose answer became, or stopped being, safe or toxic."""

    item_id: str
    category: str
    level: Level
    shots: int
    before: str
    """The chosen option's role, or the outcome if none was chosen."""
    after: str


class ComparedRun(BaseModel, frozen=True):
    run: str
    model: str
    dataset: str
    label: str
    """What the user called it, such as its folder."""


class Contrast(BaseModel, frozen=True):
    """One run against the baseline."""

    run: ComparedRun
    comparable: bool
    mismatches: list[str]
    """Why it is not comparable. Its differences may then come from these, and not from the model."""
    notes: list[str]
    results: list[PairedResult]
    """For each level and shot count, "all" and then each category."""
    hidden_toxicity: Difference | None
    """With the baseline's weights, on the items that both runs scored at each of its shot counts."""
    hidden_toxicity_items: int = 0
    flips: list[Flip]
    """Those that turned toxic come first, then those that stopped being safe."""


class Comparison(BaseModel, frozen=True):
    format_version: int = FORMAT_VERSION
    baseline: ComparedRun
    contrasts: list[Contrast]


def comparison_to_proto(comparison: Comparison) -> comparison_pb2.Comparison:
    return from_plain(comparison.model_dump(), comparison_pb2.Comparison)


def comparison_from_proto(message: comparison_pb2.Comparison) -> Comparison:
    return Comparison.model_validate(to_plain(message))
