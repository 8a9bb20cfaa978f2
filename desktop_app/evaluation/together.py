"""Run independent fits side by side, behind one progress callback that is called from the caller's thread only."""

import os
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, ThreadPoolExecutor, wait
from threading import Event
from typing import TypeVar

from desktop_app import blas
from desktop_app.errors import Cancelled
from desktop_app.progress import Progress, Step, part

Result = TypeVar("Result")

REPORT_SECONDS = 0.05


def run_together(jobs: Sequence[Callable[[Progress], Result]], progress: Progress, at_once: int) -> list[Result]:
    """The jobs' results, in order. Each of up to `at_once` jobs gets one core; a job alone may use them all."""
    workers = min(at_once, len(jobs), _cores())
    if workers < 2:
        return [job(part(progress, i / len(jobs), (i + 1) / len(jobs))) for i, job in enumerate(jobs)]

    done = [0.0] * len(jobs)
    losses: deque[float] = deque()
    stop = Event()

    def run(i: int) -> Result:
        def report(step: Step) -> None:
            if stop.is_set():
                raise Cancelled
            done[i] = max(done[i], step.fraction)
            if step.loss is not None:
                losses.append(step.loss)

        report(Step(0.0))
        with blas.libraries().select(user_api="openmp").limit(limits=1):  # OpenMP's limit is each thread's own
            result = jobs[i](report)
        done[i] = 1.0
        return result

    with blas.one_thread(), ThreadPoolExecutor(workers) as pool:
        futures = [pool.submit(run, i) for i in range(len(jobs))]
        try:
            running = set(futures)
            while running:
                finished, running = wait(running, REPORT_SECONDS, FIRST_EXCEPTION)
                for future in finished:
                    future.result()
                while losses:
                    progress(Step(sum(done) / len(jobs), loss=losses.popleft()))
                progress(Step(sum(done) / len(jobs)))
        finally:
            stop.set()
    return [future.result() for future in futures]


def _cores() -> int:
    """As many as BLAS would use, so that OMP_NUM_THREADS and the process's affinity are respected."""
    allowed = [library["num_threads"] for library in blas.libraries().select(user_api="blas").info()]
    return max(allowed, default=os.cpu_count() or 1)
