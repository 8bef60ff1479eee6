import pytest

from lmcore.explorer import settings


@pytest.fixture(autouse=True)
def local_mode(monkeypatch):
    """Pages open as under `lmcore explore`, and no test's settings reach the next."""
    monkeypatch.setenv(settings._VARIABLE, "")
    settings.Settings(hosted=False).publish()
