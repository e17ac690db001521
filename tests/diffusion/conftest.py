import pytest

from snapexposure.runtime.compiling import SWITCH


@pytest.fixture(scope="module", params=["plain", "compiled"])
def both_ways(request):
    """Small logs would never meet the compiled kernels, nor large ones the plain."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv(SWITCH, request.param)
        yield
