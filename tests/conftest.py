import os
import subprocess
import sys
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def outside_data():
    """The folder of public data with known answers, which is not part of the project."""
    folder = os.environ.get("MATCHGAUGE_TEST_DATA")
    if not folder:
        pytest.skip("set MATCHGAUGE_TEST_DATA to the folder of outside data")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def matchgauge():
    """Run the command in a process of its own: matchgauge("verify", path, cwd=folder)."""

    def run(*arguments, **options):
        command = [sys.executable, "-m", "matchgauge", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, timeout=600, **options)

    return run
