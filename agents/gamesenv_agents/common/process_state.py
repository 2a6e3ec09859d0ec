"""Settings of the whole process that training needs. Each is put back afterwards."""

import random
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch


class _TorchThreads:
    """A thread that is new to torch takes the latest count that any thread has set, so the first user notes it."""

    lock = threading.Lock()
    users = 0
    usual = 1


@contextmanager
def one_torch_thread() -> Iterator[None]:
    """Give each core a whole batch, which is faster than letting torch split each small product."""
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


def seed_torch(seed: int, device: torch.device) -> None:
    """Unlike `torch.manual_seed`, this leaves alone the GPUs that are not in use."""
    torch.default_generator.manual_seed(seed)
    if device.type != "cpu":
        state = torch.Generator(device).manual_seed(seed).get_state()
        torch.get_device_module(device).set_rng_state(state, device)


@contextmanager
def own_torch_generators(device: torch.device) -> Iterator[None]:
    """What is drawn or seeded inside, on the CPU and on this device, does not show outside."""
    is_cpu = device.type == "cpu"
    with torch.random.fork_rng([] if is_cpu else [device], device_type="cuda" if is_cpu else device.type):
        yield


@contextmanager
def for_training(device: torch.device) -> Iterator[None]:
    """Inside, a run may set torch's threads and seed the global generators, as SB3 does."""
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
