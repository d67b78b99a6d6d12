import pytest


@pytest.fixture(autouse=True)
def models_in_memory(no_model_sockets):
    """A job is only a page's furniture here."""


@pytest.fixture
def browser(desk):
    return desk.browser()
