"""Run every study in turn, or those that are named: python -m studies [NAME ...]

Studies of outside data read it from the folder that MATCHGAUGE_TEST_DATA names.
"""

import argparse
import subprocess
import sys
from pathlib import Path

FOLDER = Path(__file__).parent
# The other modules hold what several studies share.
STUDIES = [
    path.stem
    for path in sorted(FOLDER.glob("[!_]*.py"))
    if '__name__ == "__main__"' in path.read_text("utf-8")
]

parser = argparse.ArgumentParser(prog="python -m studies", description=__doc__)
parser.add_argument("names", nargs="*", metavar="NAME", help=f"any of {', '.join(STUDIES)}")
names = parser.parse_args().names or STUDIES
if unknown := [name for name in names if name not in STUDIES]:
    parser.error(f"there is no study {unknown[0]}; choose from {', '.join(STUDIES)}")

failed = []
for name in names:
    print(f"# {name}\n", flush=True)
    if subprocess.run([sys.executable, "-m", f"studies.{name}"], cwd=FOLDER.parent).returncode:
        failed.append(name)
if failed:
    sys.exit(f"These studies did not finish: {', '.join(failed)}")
