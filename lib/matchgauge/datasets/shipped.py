"""The folders of data and of small examples that come with the package."""

from matchgauge.bundled import DATA as DATA
from matchgauge.bundled import EXAMPLES as EXAMPLES
