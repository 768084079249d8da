"""A concurrency limiter with fair queueing and longest-queue drop.

Requests are grouped into flows. A free slot goes to the waiting flows in round-robin order, and a full queue
drops from its longest flow, so one flow cannot starve the others.
"""

import threading
from collections import Counter, deque
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field


class QueueFullError(Exception):
    """The queue is full, and no other flow has more requests waiting in it."""


class QueueTimeoutError(Exception):
    """No slot became free within `timeout_seconds`."""


@dataclass(frozen=True)
class Limits:
    max_active: int
    max_active_per_flow: int
    max_queued: int
    timeout_seconds: float


@dataclass(eq=False)
class Waiter:
    resolved: threading.Event = field(default_factory=threading.Event)
    is_admitted: bool = False


class ConcurrencyLimiter:
    def __init__(self, limits: Limits) -> None:
        self.limits = limits
        self._lock = threading.Lock()
        self._active_counts: Counter[Hashable] = Counter()
        self._queues: dict[Hashable, deque[Waiter]] = {}  # In round-robin order; no queue is empty.

    @property
    def queued_count(self) -> int:
        with self._lock:
            return sum(map(len, self._queues.values()))

    def acquire_slot(self, flow: Hashable, before_wait: Callable[[], None] = lambda: None) -> None:
        """Block until `flow` gets a slot, or raise `QueueFullError` or `QueueTimeoutError`.

        `before_wait` is called if no slot is free at once. It must not raise.
        """
        waiter = Waiter()
        with self._lock:
            self._queues.setdefault(flow, deque()).append(waiter)
            self._admit_waiters()
            if sum(map(len, self._queues.values())) > self.limits.max_queued:
                longest_flow = max(self._queues, key=lambda key: (len(self._queues[key]), key == flow))
                self._resolve_waiter(longest_flow, self._queues[longest_flow][-1])
        if not waiter.resolved.is_set():
            before_wait()
            waiter.resolved.wait(self.limits.timeout_seconds)
        with self._lock:
            if not waiter.resolved.is_set():
                self._resolve_waiter(flow, waiter)
                raise QueueTimeoutError
        if not waiter.is_admitted:
            raise QueueFullError

    def release_slot(self, flow: Hashable) -> None:
        with self._lock:
            self._active_counts -= Counter([flow])  # Subtraction also removes a key whose count reaches 0.
            self._admit_waiters()

    def _admit_waiters(self) -> None:
        while self._active_counts.total() < self.limits.max_active:
            flows = (
                key for key in self._queues if self._active_counts[key] < self.limits.max_active_per_flow
            )
            if (flow := next(flows, None)) is None:
                return
            queue = self._queues[flow] = self._queues.pop(flow)  # Moves the flow to the end of the order.
            queue[0].is_admitted = True
            self._active_counts[flow] += 1
            self._resolve_waiter(flow, queue[0])

    def _resolve_waiter(self, flow: Hashable, waiter: Waiter) -> None:
        self._queues[flow].remove(waiter)
        if not self._queues[flow]:
            del self._queues[flow]
        waiter.resolved.set()
