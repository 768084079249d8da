from concurrent.futures import ThreadPoolExecutor

import pytest

from archive.core.concurrency import ConcurrencyLimiter, Limits, QueueFullError, QueueTimeoutError
from tests.support.servers import wait_until


@pytest.fixture
def executor():
    with ThreadPoolExecutor(8) as pool:
        yield pool


def create_limiter(**overrides):
    defaults = {"max_active": 1, "max_active_per_flow": 1, "max_queued": 3, "timeout_seconds": 20}
    return ConcurrencyLimiter(Limits(**defaults | overrides))


def enqueue_requests(executor, limiter, flows, admitted_flows):
    """Queue one request for each of `flows`, in order. Each releases its slot as soon as it is admitted."""

    def run_request(flow):
        limiter.acquire_slot(flow)
        admitted_flows.append(flow)
        limiter.release_slot(flow)

    futures = []
    for flow in flows:
        futures.append(executor.submit(run_request, flow))
        wait_until(lambda: limiter.queued_count == len(futures))
    return futures


def test_flows_are_admitted_round_robin(executor):
    limiter, admitted_flows = create_limiter(max_queued=4), []
    limiter.acquire_slot("a")
    futures = enqueue_requests(executor, limiter, "aaab", admitted_flows)
    limiter.release_slot("a")
    assert [future.exception() for future in futures] == [None] * 4
    assert admitted_flows == list("abaa")


def test_full_queue_drops_from_longest_flow(executor):
    limiter = create_limiter()
    limiter.acquire_slot("a")
    *retained_futures, newest_future = enqueue_requests(executor, limiter, "aaa", [])
    with pytest.raises(QueueFullError):
        limiter.acquire_slot("a")
    other_future = executor.submit(lambda: (limiter.acquire_slot("b"), limiter.release_slot("b")))
    assert isinstance(newest_future.exception(), QueueFullError)
    limiter.release_slot("a")
    assert [future.exception() for future in [*retained_futures, other_future]] == [None] * 3


def test_flow_cannot_take_every_slot():
    limiter = create_limiter(max_active=2, max_queued=0)
    limiter.acquire_slot("a")
    with pytest.raises(QueueFullError):
        limiter.acquire_slot("a")
    limiter.acquire_slot("b")
    with pytest.raises(QueueFullError):
        limiter.acquire_slot("c")


def test_timeout_removes_waiter():
    limiter, wait_calls = create_limiter(timeout_seconds=0), []
    limiter.acquire_slot("a", lambda: wait_calls.append("a"))
    with pytest.raises(QueueTimeoutError):
        limiter.acquire_slot("b", lambda: wait_calls.append("b"))
    limiter.release_slot("a")
    limiter.acquire_slot("c")
    assert (wait_calls, limiter.queued_count) == (["b"], 0)
