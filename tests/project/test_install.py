"""The package as others get it: from a wheel or a git URL, in a clean environment elsewhere."""

import json
import os
import re
import subprocess
import sys
import venv
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
pytestmark = pytest.mark.install


def run(*command, status=0, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == status, done.stdout + done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def environment(tmp_path_factory):
    folder = tmp_path_factory.mktemp("install") / "an environment"
    venv.create(folder, with_pip=True)
    return folder


@pytest.fixture(scope="module", params=["wheel", "git"])
def installed(request, environment, tmp_path_factory):
    """The command from a read-only install, with only the wheel's own dependencies."""
    scratch = tmp_path_factory.mktemp("build")
    if request.param == "wheel":
        run(sys.executable, "-m", "build", "--no-isolation", "--outdir", scratch, ROOT)
        [source] = scratch.glob("*.whl")
    else:
        source = f"git+{ROOT.as_uri()}"
    pins = re.findall(r"^(\w.*?) \\$", (ROOT / "requirements.lock").read_text(), re.M)
    (scratch / "pins.txt").write_text("\n".join(pins))
    pip = (environment / "bin" / "python", "-m", "pip")
    run(*pip, "install", "--constraint", scratch / "pins.txt", source)
    run("chmod", "-R", "a-w", environment)
    # Root ignores permissions unless it gives up this capability.
    restrained = ("setpriv", "--bounding-set", "-dac_override") if os.geteuid() == 0 else ()
    run(*restrained, "touch", environment / "probe", status=1)
    yield (*restrained, environment / "bin" / "matchgauge")
    run("chmod", "-R", "u+w", environment)
    run(*pip, "uninstall", "--yes", "matchgauge")


@pytest.fixture
def folder(tmp_path):
    (tmp_path / "my work").mkdir()
    return tmp_path / "my work"


def test_reproduce(installed, folder, open_report, request):
    # Both routes install the same files, so one whole run is enough.
    part = [] if request.node.callspec.params["installed"] == "wheel" else ["linkage-spaces"]
    run(*installed, "reproduce", *part, "--out", "the report", cwd=folder)
    claims = json.loads((folder / "the report" / "claims.json").read_text())
    assert len(claims) > (10 if part else 100)
    assert all(claim["verdict"] == claim["expected"] for claim in claims)
    page = open_report(folder / "the report" / "index.html")
    assert page.locator("tr[id^=claim]").count() == sum(not c["is_finding"] for c in claims)


def test_the_worked_example(installed, folder):
    run(*installed, "copy", "copies", cwd=folder)
    claims = folder / "copies" / "data" / "examples" / "claims" / "claims.toml"
    run(*installed, "verify", claims, cwd=folder)
    claims.write_text(claims.read_text().replace("72.222", "72.232"))
    assert "FAILED precision" in run(*installed, "verify", claims, cwd=folder, status=1)


def test_every_command_in_the_readme(installed, folder):
    run(*installed, "copy", ".", cwd=folder)
    blocks = re.findall(r"```sh\n(.*?)```", (ROOT / "README.md").read_text("utf-8"), re.S)
    lines = re.findall(r"^matchgauge (.*)", "".join(blocks), re.M)
    assert lines
    for line in lines:
        arguments = re.sub(r"--report \S+", "", line).split()
        if arguments[0] in ("feasible", "sample"):  # which have no report
            assert json.loads(run(*installed, *arguments, "--json", cwd=folder))
            continue
        assert json.loads(run(*installed, *arguments, "--json", "--report=r.html", cwd=folder))
        assert "</footer>" in (folder / "r.html").read_text("utf-8")
        (folder / "r.html").unlink()
