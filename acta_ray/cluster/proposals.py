"""A bounded queue of configurations ahead of the GPUs, filled by the search on its own thread."""

from collections import deque
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor

from acta_ray.cluster.orders import Ticket
from acta_ray.records.config import Config
from acta_ray.search.search import Search


class Proposals:
    """The search hears every call in the order made, so a seed fixes what one worker is given."""

    def __init__(
        self,
        search: Search,
        issue: Callable[[Sequence[Config]], list[Ticket]],
        allowance: int | None,
    ) -> None:
        """`issue` starts the configurations' builds. `allowance` is what is left of the budget."""
        self._search, self._issue, self._allowance = search, issue, allowance
        self._thread = ThreadPoolExecutor(1, "acta-search")
        self._asked: deque[tuple[int, Future[list[Ticket]]]] = deque()
        self._ready: deque[Ticket] = deque()
        self._results: list[tuple[Config, float | None, bool]] = []
        self.learns = search.learns

    @property
    def queued(self) -> int:
        return len(self._ready) + sum(count for count, _ in self._asked)

    def tell(self, config: Config, score_ms: float | None, usable: bool) -> None:
        self._results.append((config, score_ms, usable))

    def request(self, count: int) -> None:
        """Asks for up to `count` more, without waiting for them."""
        if count := self.spend(count):
            results, self._results = self._results, []
            self._asked.append((count, self._thread.submit(self._ask, results, count)))

    def push(self, configs: Sequence[Config]) -> None:
        """Puts configurations at the front, outside the budget. The search will not repeat them."""
        self._results += [(config, None, True) for config in configs]
        self._ready.extendleft(reversed(self._issue(configs)))

    def spend(self, count: int) -> int:
        """Takes up to `count` from the budget, and says how many it could."""
        if self._allowance is not None:
            count = min(count, self._allowance)
            self._allowance -= count
        return count

    def take(self, count: int) -> list[Ticket]:
        """Up to `count`. It waits for the search only if it has fewer."""
        while len(self._ready) < count and self._asked:
            self._collect()
        return [self._ready.popleft() for _ in range(min(count, len(self._ready)))]

    def waiting(self) -> Iterable[Config]:
        while self._asked:
            self._collect()
        return [ticket.config for ticket in self._ready]

    def end(self) -> None:
        """Drops the queue, and proposes no more."""
        self._allowance = 0
        self._asked.clear()
        self._ready.clear()

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)

    def _collect(self) -> None:
        wanted, future = self._asked.popleft()
        self._ready += future.result()
        if len(future.result()) < wanted:
            self._allowance = 0

    def _ask(self, results: list[tuple[Config, float | None, bool]], count: int) -> list[Ticket]:
        for config, score_ms, usable in results:
            if usable and score_ms is None:
                self._search.skip(config)
            else:
                self._search.tell(config, score_ms)
        return self._issue(self._search.ask(count))
