import pytest

from snapexposure.runtime.compiling import SWITCH


@pytest.fixture(scope="module", params=["plain", "compiled"])
def both_ways(request):
    """Run the kernels as plain Python, and then compiled, whatever the size of the log."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(SWITCH, request.param)
        yield
