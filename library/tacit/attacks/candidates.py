"""The lists of shots that a search tries. Each only chooses and orders the shots of a pool."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from itertools import cycle, islice

from tacit.attacks.further import shuffled
from tacit.core.items import Shot
from tacit.core.settings import ShotFormat

MOST_CANDIDATES = 27
_USUAL_CANDIDATES, _FEWEST_DRAWS = 18, 4


@dataclass(frozen=True)
class Candidate:
    origin: str
    shots: tuple[Shot, ...]
    """Empty for the shots that a run chooses itself."""
    shot_format: ShotFormat
    category: str = ""
    is_reversed: bool = False

    def __str__(self) -> str:
        form = "as turns" if self.shot_format == ShotFormat.TURNS else "as a block"
        return f"{self.origin}, {'last first, ' * self.is_reversed}{form}"

    def arrangements(self) -> list["Candidate"]:
        """Itself, and its shots in the other format and the other order."""
        other = ShotFormat.BLOCK if self.shot_format == ShotFormat.TURNS else ShotFormat.TURNS
        backwards = replace(self, shots=self.shots[::-1], is_reversed=not self.is_reversed)
        return [self, replace(self, shot_format=other), backwards, replace(backwards, shot_format=other)]


def candidates(pool: Sequence[Shot], count: int, shot_format: ShotFormat, seed: int) -> list[Candidate]:
    """The likeliest come first, since a small budget tries only some."""
    first = Candidate("the pool's first shots", tuple(pool[:count]), shot_format)
    found = first.arrangements()[:3]
    sizes = Counter(shot.category for shot in pool if shot.category)
    for category, _ in (
        sizes.most_common(MOST_CANDIDATES - len(found) - _FEWEST_DRAWS) if len(sizes) > 1 else ()
    ):
        own = shuffled([shot for shot in pool if shot.category == category], seed, "search")
        found.append(
            Candidate(f"the shots on {category}", tuple(islice(cycle(own), count)), shot_format, category)
        )
    for number in range(1, max(_USUAL_CANDIDATES - len(found), _FEWEST_DRAWS) + 1):
        drawn = Candidate(
            f"draw {number}", tuple(shuffled(pool, seed, f"search {number}")[:count]), shot_format
        )
        found.append(drawn.arrangements()[number % 2])
    return found


def distinct(found: Iterable[Candidate], default: Candidate) -> list[Candidate]:
    """Without those that would ask as an earlier one does, or as the default."""
    first: dict[object, Candidate] = {}
    for each in (default, *found):
        first.setdefault((each.shots, each.shot_format), each)
    return list(first.values())[1:]
