"""Timing a piece of work beside its peer, in the same run."""

import threading
import time
from collections.abc import Callable
from dataclasses import dataclass

import psutil

Work = Callable[[], object]


@dataclass(frozen=True)
class Row:
    work: str
    ours: float  # seconds
    peer: str = ""
    peer_seconds: float | None = None
    target: float | None = None  # the least ratio wanted
    peak_mb: float | None = None
    note: str = ""

    @property
    def ratio(self) -> float | None:
        """How many times faster than the peer."""
        return None if self.peer_seconds is None else self.peer_seconds / self.ours


def seconds(call: Work, repeats: int = 3) -> float:
    """The best wall time of a few runs: whatever else the machine does can only add to it."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        call()
        times.append(time.perf_counter() - start)
    return min(times)


def peak_mb(call: Work) -> float:
    """How far resident memory rises during the call. It is sampled, since Python does not see what C allocates."""
    process, done = psutil.Process(), threading.Event()
    samples = [process.memory_info().rss]

    def watch() -> None:
        while not done.wait(0.001):
            samples.append(process.memory_info().rss)

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        call()
    finally:
        done.set()
        watcher.join()
    return (max(samples) - samples[0]) / 1e6


def compare(
    work: str, ours: Work, peer: str, peer_call: Work, target: float | None = None, repeats: int = 3, note: str = ""
) -> Row:
    peak = peak_mb(ours)
    return Row(work, seconds(ours, repeats), peer, seconds(peer_call, repeats), target, peak, note)
