import hypothesis
import pyopencl
import pytest

# A first call compiles, so no example has a deadline. Fixed examples keep the number of kernels, and the time, steady.
hypothesis.settings.register_profile(
    "steady", deadline=None, derandomize=True, database=None, suppress_health_check=list(hypothesis.HealthCheck)
)
hypothesis.settings.load_profile("steady")


@pytest.fixture(scope="session")
def queue():
    # Leaving the block waits for the queue: PoCL can crash a process that exits while it still compiles.
    with pyopencl.CommandQueue(pyopencl.create_some_context(interactive=False)) as queue:
        yield queue
