import pytest
from kernrig.backends.opening import open_device
from kernrig.verify.elements import Elements


@pytest.fixture(scope="session", params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def elements(request):
    return Elements(open_device(request.param, 0, 32, False).backend)
