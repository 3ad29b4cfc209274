"""The library's algorithms by numpy. Prints the name, median time, unit and digest of each workload named."""

import statistics
import sys
import time
from collections.abc import Callable

import numpy as np


def mix(count: int, seed: int) -> np.ndarray:
    x = (np.arange(count, dtype=np.uint32) + np.uint32(seed * 0x9E3779B9 % 2**32)) * np.uint32(2654435761)
    return (x ^ x >> 15) * np.uint32(2246822519)


def measure(out: np.ndarray, run: Callable[[], object]) -> tuple[float, float]:
    samples = []
    for _ in range(11):
        start = time.perf_counter()
        run()
        samples.append(1e3 * (time.perf_counter() - start))
    digest = np.abs(out.ravel().astype(np.float64)) * (1 + np.arange(out.size) % 251)
    return statistics.median(samples[2:]), digest.sum()


def sort_one_thread() -> tuple[float, float]:
    words = mix(1 << 24, 1)
    keys = np.empty_like(words)
    return measure(keys, lambda: (np.copyto(keys, words), keys.sort()))


def matmul() -> tuple[float, float]:
    a, b = ((mix(1 << 20, seed) >> 22).astype(np.float32).reshape(1024, 1024) / 1024 for seed in (1, 2))
    c = np.empty_like(a)
    return measure(c, lambda: np.matmul(a, b, out=c))


for name in sys.argv[1:]:
    ms, digest = {"sort_one_thread": sort_one_thread, "matmul": matmul}[name]()
    print(f"{name}\t{ms:.3f}\tms\t{digest:.9e}")
