"""The report of a claims file, in a real browser."""

import hashlib
import json
import shutil
from pathlib import Path

import pytest

from matchgauge.reports.pages import images_in, markdown_html

PINNED = Path(__file__).parents[1] / "project" / "released" / "2"
TYPED = "<b>x</b> costs $5 and $6, *a* & {{ 7 }}"


@pytest.fixture
def page(project, command, open_report, tmp_path):
    cells = [
        "md:# Heading\n\nIt costs $5 and $6. The share is $\\frac{a}{b}$.\n\n"
        "$$\\begin{aligned} a &= b \\\\ c &< d \\end{aligned}$$\n\n"
        "![remote](https://example.org/a.png) ![local](local.png) [gone](other.ipynb)"
        " <script>console.error(1)</script>",
        "import pandas as pd, matplotlib.pyplot as plt\n"
        "mg.record('table', pd.DataFrame({text: [0.5, text]}, index=[text, 'b']), caption=text)",
        "print(text)\npd.DataFrame({'a': [text]})",
        "from IPython.display import HTML\nHTML('<script src=\"https://example.org/a.js\"></script>')",
        "plt.plot([1, 2])\nplt.savefig('local.png')\nmg.record('curve', plt.gcf(), caption=text)",
    ]
    quoted = json.dumps(TYPED)
    claims = project(
        cells,
        f"[[finding]]\ntitle = {quoted}\ntext = {quoted}\nclaims = [{quoted}]\nshow = ['curve']\n"
        f"[[claim]]\nid = {quoted}\nplace = {quoted}\nstatement = {quoted}\nnote = {quoted}\n"
        f"published = '< 60%'\nvalue = 'table'\nrow = {quoted}\nfigure = 'curve'\n",
        parameters="seed = 41\ntext = ''",
        top=f"title = {quoted}\nsummary = {quoted}",
        notebook=f"parameters = {{ text = {quoted} }}",
    )
    done = command("verify", claims, "--report", tmp_path / "report.html")
    assert done.returncode == 0, done.stderr
    return open_report(tmp_path / "report.html")


@pytest.mark.browser
def test_the_page_travels_and_shows_text_as_typed(page, tmp_path):
    assert page.title() == TYPED
    places = ["h1", ".finding h4", ".finding p", ".claims td", "caption", "figcaption", "footer"]
    for place in [*places, "article thead", "article > pre"]:
        assert TYPED in page.locator(place).first.inner_text(), place
    assert page.locator("main b, main em").count() == 0
    assert "It costs $5 and $6." in page.locator("article").inner_text()

    assert page.locator("mfrac").bounding_box()["height"] > 0
    assert page.locator("mtr").count() == 2
    assert page.locator("img[alt=local][src^='data:image/png']").count() == 1

    page.locator(".claims a", has_text="figure").first.click()
    assert page.locator(":target figure img").count() == 1
    page.locator(".claims a", has_text="notebook").first.click()
    assert "paper: < 60% ✓" in page.locator(":target").inner_text()

    footer = page.locator("footer").inner_text()
    digest = hashlib.sha256((tmp_path / "my paper" / "claims.toml").read_bytes()).hexdigest()
    for part in (digest, "Seed\n41", "papermill", "report_files/executed/analysis.ipynb"):
        assert part in footer
    assert (tmp_path / "report_files" / "executed" / "analysis.ipynb").exists()


@pytest.fixture
def failing_report(command, tmp_path):
    """The pinned file with a failure, and with enough claims for its lists to be folded."""
    shutil.copy(PINNED / "a.ipynb", tmp_path)
    more = "".join(f'[[claim]]\nid = "n{n}"\nneeds = "data"\n' for n in range(20))
    text = (PINNED / "claims.toml").read_text().replace('"12.5%"', '"12.6%"')
    (tmp_path / "claims.toml").write_text(text + more)
    assert command("verify", tmp_path / "claims.toml", "--out", tmp_path / "out").returncode == 1
    return tmp_path / "out" / "index.html"


@pytest.mark.browser
def test_the_page_opens_on_what_fails_and_links_counts_claims_and_cells(
    failing_report, open_report
):
    page = open_report(failing_report)
    for first in ("nav", ".legend", ".doubt"):
        assert page.locator(first).first.bounding_box()["y"] < 800
    claim, finding, differing = page.locator(".doubt").all_inner_texts()
    assert "12.6%" in claim and "12.500%" in claim
    assert "It fails for: cell-own" in finding and "not claimed" in finding
    assert "The gap is 0.9." in differing and page.locator(".doubt img").count() == 1

    assert not page.locator(".notebook article").is_visible()
    page.locator(".scorecard a", has_text="1 calibrated").click()
    assert page.locator(":target code").all_inner_texts() == ["cell-fit"]
    page.locator(":target a", has_text="notebook").click()
    page.locator(":target a", has_text="paper: 0.25 ≈ to its digits (calibrated)").click()
    assert page.locator(":target code").inner_text() == "cell-fit"

    page.goto(page.url.partition("#")[0])
    page.emulate_media(media="print")
    assert "paper: 0.25 ≈" in page.locator("main").inner_text().partition("Notebooks")[2]


@pytest.mark.browser
def test_a_link_opens_a_fold_in_firefox(failing_report, open_in_firefox):
    tab = open_in_firefox(failing_report)
    is_shown = "() => document.getElementById('claim/cell-fit').checkVisibility()"
    assert not tab.evaluate(is_shown)
    tab.evaluate("() => document.querySelector('.scorecard .calibrated').click()")
    assert tab.evaluate(is_shown)


@pytest.mark.browser
def test_nothing_wide_is_hidden_without_a_sign(project, command, open_report, open_in_firefox):
    cells = [
        "md:$$" + " + ".join(["a_i"] * 40) + "$$\n\n" + "| heading " * 12 + "|\n" + "|-" * 12 + "|",
        "import pandas as pd\nwide = pd.DataFrame({f'column {n}': [n / 7] for n in range(20)})",
        "for n in (2, 3, 4, 6, 11, 12, 20): mg.record(f't{n}', wide.iloc[:, :n], caption='a '*99)",
        "wide",
    ]
    claims = project(cells, '[[claim]]\nid = "c"\nneeds = "data"')
    assert command("verify", claims, "--out", claims.parent).returncode == 0
    open_in_firefox(report := claims.with_name("index.html"))
    page = open_report(report)
    page.set_viewport_size({"width": 390, "height": 800})
    last = page.locator("[id='record/analysis/t20'] td").last
    assert last.evaluate("cell => getComputedStyle(cell, '::before').content") == '"column 19"'

    # The sign is drawn while there is more to see, and no longer.
    formula = page.locator(".scroll:has(math)")
    formula.evaluate("box => { box.firstChild.style.opacity = 0 }")
    with_more = formula.screenshot()
    formula.evaluate("box => { box.scrollLeft = box.scrollWidth }")
    at_the_end = formula.screenshot()
    formula.evaluate("box => { box.style.background = 'none' }")
    assert with_more != at_the_end == formula.screenshot()


@pytest.mark.parametrize(
    ("markdown", "part"),
    [
        (r"$\text{a<b}$ after", "<mtext>a&lt;b</mtext></mrow></math></span> after"),
        (r"$ P = \frac{a}{b} $", "<mfrac>"),
        ("5 $ or 6 $, and $7 = $8", "5 $ or 6 $, and $7 = $8"),
        ("It costs $6. The share is $a$.", "It costs $6. The share is <span"),
        (r"\begin{eqnarray} a &=& b \label{e} \end{eqnarray}", "<mi>b</mi></mtd>"),
        (f"![x]({'a' * 300}.png)", "[image not included]"),
    ],
)
def test_markdown_as_people_write_it(markdown, part, tmp_path):
    assert part in markdown_html(markdown, images_in(tmp_path, {}))


@pytest.mark.browser
def test_flags_stay_whole_and_a_caption_shows_once_here_and_in_jupyter(
    project, command, open_report
):
    cells = [
        "md:" + "Then add --min-precision to `matchgauge sample --one-to-one`. " * 30,
        "import matplotlib.pyplot as plt\nplt.plot([1, 2])\n"
        "mg.record('curve', plt.gcf(), caption='Made > \"with\" --flag')",
    ]
    claims = project(cells, '[[claim]]\nid = "c"\nneeds = "data"')
    assert command("verify", claims, "--out", claims.parent / "out").returncode == 0
    page = open_report(claims.parent / "out" / "index.html")
    assert page.locator("main").inner_text().count('Made > "with" --flag') == 1
    assert page.locator("figure img").get_attribute("alt") == 'Made > "with" --flag'
    for width in range(320, 400, 13):
        page.set_viewport_size({"width": width, "height": 800})
        flags = page.locator("article > p .flag")
        lines = flags.evaluate_all("all => all.map(flag => flag.getClientRects().length)")
        assert lines == [1] * 60

    [executed] = claims.parent.glob("out/executed/*.ipynb")
    figure, caption = json.loads(executed.read_text())["cells"][-1]["outputs"]
    assert "image/png" in figure["data"] and "text/html" not in figure["data"]
    assert "".join(caption["data"]["text/html"]) == "<p>Made &gt; &quot;with&quot; --flag</p>"
