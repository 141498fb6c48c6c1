import pytest


@pytest.fixture
def assert_pinned(request):
    def check(transcript, path):
        if request.config.getoption("--pin"):
            path.write_text(transcript, "utf-8")
        assert path.exists(), "New examples have no transcript yet; run `make pin`."
        assert transcript == path.read_text("utf-8"), "If the change is meant, run `make pin`."

    return check
