"""What a journal's records add up to."""

import statistics
from dataclasses import dataclass, field, replace

from acta_ray.records.config import Config
from acta_ray.records.entries import Anchor, End, Entry, Finals, Header, Retraction, Start, Tracked
from acta_ray.records.outcome import Outcome


@dataclass
class History:
    header: Header
    starts: list[Start] = field(default_factory=list)
    log: list[Outcome] = field(default_factory=list)  # all ever recorded, in order
    log_at_start: int = 0  # its length when the latest run began
    outcomes: dict[Config, Outcome] = field(default_factory=dict)  # those that stand
    anchors: list[Outcome] = field(default_factory=list)
    retractions: list[Retraction] = field(default_factory=list)
    finals: list[Finals] = field(default_factory=list)
    finals_are_current: bool = False
    run_ids: dict[str, str] = field(default_factory=dict)  # by store, the latest last
    torn_bytes: int = 0  # of an unfinished last line
    _scales: dict[str, float] = field(default_factory=dict)

    def add(self, entry: Entry) -> None:
        match entry:
            case Start():
                self.starts.append(entry)
                self.log_at_start = len(self.log)
            case End() if self.starts:
                self.starts[-1] = replace(self.starts[-1], planned=len(self.outcomes))
            case Outcome():
                self.log.append(entry)
                self.outcomes[entry.params] = entry
                self.finals_are_current = False
            case Anchor(outcome):
                self.anchors.append(outcome)
                if outcome.time_ms and self.anchors[0].time_ms:
                    self._scales[outcome.worker] = outcome.time_ms / self.anchors[0].time_ms
            case Retraction():
                self.retractions.append(entry)
                for config in entry.configs:
                    self.outcomes.pop(config, None)
            case Finals():
                self.finals.append(entry)
                self.finals_are_current = True
            case Tracked():
                self.run_ids.pop(entry.uri, None)
                self.run_ids[entry.uri] = entry.run_id

    @property
    def elapsed_s(self) -> float:
        return self.log[-1].elapsed_s if self.log else 0.0

    def score_ms(self, outcome: Outcome) -> float | None:
        """What ranks it: its time as the first GPU would have measured it, or its prediction."""
        score = outcome.score_ms
        return None if score is None else score / self._scales.get(outcome.worker, 1.0)

    def launch_scores_ms(self, outcome: Outcome) -> list[float]:
        """Each launch's median, as the first GPU would have measured it."""
        scale, launches = self._scales.get(outcome.worker, 1.0), outcome.launch_samples_ms
        return [statistics.median(times) / scale for times in zip(*launches, strict=True)]

    def ranked(self) -> list[Outcome]:
        """Those that have a score, best first. One that is verified goes before one that is not."""
        scored = [outcome for outcome in self.outcomes.values() if outcome.score_ms is not None]
        return sorted(scored, key=lambda o: (o.status == "unverified", self.score_ms(o)))
