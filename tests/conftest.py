"""Fixtures that every component's tests can use."""

import gc
import os

import pytest

pytest_plugins = ["pytester", "tests.support.shared_data", "tests.support.servers", "tests.support.service"]

# The tests start hundreds of processes, whose idle numerical threads would otherwise spin on the others' cores.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("OMP_WAIT_POLICY", "passive")


@pytest.hookimpl(optionalhook=True)
def pytest_xdist_auto_num_workers():
    """One more than there are cores, since many tests wait for a server."""
    return len(os.sched_getaffinity(0)) + 1


def pytest_collection_finish():
    """With PyTorch and every test imported, each full collection of garbage would take a second."""
    gc.freeze()
    gc.set_threshold(50_000)
