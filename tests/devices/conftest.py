import pytest

from lmcore.hardware import choose_hardware


@pytest.fixture(scope="session")
def device():
    return choose_hardware().device
