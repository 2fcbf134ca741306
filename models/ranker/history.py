"""What a recording has shown. Each part answers for a time, from what was known by then."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass, field

from models.ranker.teams import Teams
from models.records import HeadMotion, PosedFrame


@dataclass(frozen=True)
class History:
    """Of one video. Its teams also go by the recording's earlier chapters."""

    samples: Sequence[PosedFrame] = ()
    head: HeadMotion = field(default_factory=HeadMotion)
    teams: Teams = field(default_factory=Teams)

    def last_sample(self, time_s: float) -> PosedFrame | None:
        count = bisect_right(self.samples, time_s, key=lambda sample: sample.time_s)
        return self.samples[count - 1] if count else None

    def in_play(self, time_s: float) -> bool:
        sample = self.last_sample(time_s)
        return bool(sample and sample.in_play)
