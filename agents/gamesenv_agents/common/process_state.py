"""Context managers for process-wide settings that training changes. Each restores them afterwards."""

import random
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch


class _TorchThreads:
    """The state that all users of `one_torch_thread` share.

    A new thread inherits the latest count that any thread has set, so only the first user can record the usual one.
    """

    lock = threading.Lock()
    users = 0
    usual = 1


@contextmanager
def one_torch_thread() -> Iterator[None]:
    """Limit torch to one thread. A whole batch for each core is faster than splitting each small product."""
    with _TorchThreads.lock:
        if not _TorchThreads.users:
            _TorchThreads.usual = torch.get_num_threads()
        _TorchThreads.users += 1
        torch.set_num_threads(1)
    try:
        yield
    finally:
        with _TorchThreads.lock:
            _TorchThreads.users -= 1
            torch.set_num_threads(_TorchThreads.usual)


def set_torch_threads(count: int) -> None:
    """Set the number of threads that torch uses for the calling thread. Call it inside `one_torch_thread`.

    A worker thread needs this, because it keeps the count that it saw first for as long as it lives.
    """
    if torch.get_num_threads() != count:
        torch.set_num_threads(count)


def seed_torch(seed: int, device: torch.device) -> None:
    """Seed torch's generators for the CPU and for `device`. Unlike `torch.manual_seed`, leave other GPUs alone."""
    torch.default_generator.manual_seed(seed)
    if device.type != "cpu":
        state = torch.Generator(device).manual_seed(seed).get_state()
        torch.get_device_module(device).set_rng_state(state, device)


@contextmanager
def own_torch_generators(device: torch.device) -> Iterator[None]:
    """Restore torch's generators for the CPU and for `device` on exit, so that draws inside have no effect outside."""
    is_cpu = device.type == "cpu"
    with torch.random.fork_rng([] if is_cpu else [device], device_type="cuda" if is_cpu else device.type):
        yield


@contextmanager
def for_training(device: torch.device) -> Iterator[None]:
    """Flush denormals to zero, and on exit restore that, torch's thread count and the global random generators.

    So a run may set the threads and seed the generators, as SB3 does, without affecting its caller.
    """
    flushed_denormals = sys.float_info.min / 2 == 0
    threads = torch.get_num_threads()
    python_state = random.getstate()
    numpy_state = np.random.get_state()
    torch.set_flush_denormal(True)  # Adam's averages for dead units decay into numbers that CPUs are slow at.
    try:
        with own_torch_generators(device):
            yield
    finally:
        torch.set_flush_denormal(flushed_denormals)
        torch.set_num_threads(threads)
        random.setstate(python_state)
        np.random.set_state(numpy_state)
