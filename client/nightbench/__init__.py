"""The Nightbench client, the command line, and the API that declares workloads.

The runner copies this file into a measured Python that lacks Nightbench, so it imports only the standard library.
The rest is imported on first use, since most commands need no HTTP client and none needs pytest to start.
"""

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from nightbench.client import Client, ServiceError
    from nightbench_runners.measured.workload import Workload as Workload
    from nightbench_runners.measured.workload import workload as workload

# The workload API is left out so that `from nightbench import *` works in a plain install, which has no pytest.
__all__ = ["Client", "ServiceError"]


def __getattr__(name: str) -> object:
    if name in ("Client", "ServiceError"):
        from nightbench import client

        return getattr(client, name)
    if name in ("Workload", "workload"):
        from nightbench_runners.measured import workload

        return getattr(workload, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
