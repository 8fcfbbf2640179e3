import pytest

# These start kernels and a browser, so `make test-notebooks` names them and nothing else runs them.
collect_ignore = ["jupyter"]


@pytest.fixture(autouse=True)
def _figures_off_screen():
    from rna.viz.canvas import detached

    with detached():
        yield
