"""The shipped notebooks in a real JupyterLab, with real keys and a restart of the kernel."""

import base64
import json
import os
import re
import secrets
import subprocess
import sys
import time

import nbformat
import pandas as pd
import pytest

import matchgauge as mg
from matchgauge.bundled import EXAMPLES
from matchgauge.claims.files import copy_bundled
from matchgauge.tables.writing import write_table

api = pytest.importorskip("playwright.sync_api")
expect = api.expect

MARKUP = "<img src=x onerror=alert(1)> **bold** $x^2$ =1+1"
PATIENCE = int(os.environ.get("MATCHGAUGE_TEST_PATIENCE", 120)) * 1000  # for a busy machine
GLANCE = "new Promise((done) => requestAnimationFrame(() => setTimeout(done, 200)))"
AT_ONCE = "(on, all) => all.map((key) => on.dispatchEvent(new KeyboardEvent('keydown', {key})))"
# For each Enter, the milliseconds until other candidates are drawn.
STOPWATCH = """() => {
  const text = () => document.querySelector(".candidates")?.textContent;
  const watch = (old, start) => requestAnimationFrame(() =>
    text() && text() != old ? waits.push(performance.now() - start) : watch(old, start));
  window.waits = [];
  addEventListener("keydown", (on) => on.key == "Enter" && watch(text(), on.timeStamp), true);
}"""


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    """A copy of the notebooks, and the address of a server for it with settings of its own."""
    pytest.importorskip("jupyterlab")
    copy_bundled(folder := tmp_path_factory.mktemp("lab"))
    home, token = folder / ".jupyter", secrets.token_hex(16)
    folders = ("JUPYTER_CONFIG_DIR", "JUPYTER_DATA_DIR", "JUPYTER_RUNTIME_DIR", "IPYTHONDIR")
    environment = os.environ | dict.fromkeys(folders, str(home)) | {"JUPYTER_TOKEN": token}
    options = (
        "--no-browser --allow-root --ip=127.0.0.1 --port=0 --expose-app-in-browser "
        "--LabApp.news_url=None --LabApp.extension_manager=readonly "
        "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate"
    )
    command = [sys.executable, "-m", "jupyterlab", *options.split()]
    with subprocess.Popen(command, cwd=folder, env=environment) as process:
        try:
            deadline = time.monotonic() + 120
            while not list(home.glob("jpserver-*-open.html")):  # written after the JSON file
                assert process.poll() is None and time.monotonic() < deadline
                time.sleep(0.1)
            [about] = home.glob("jpserver-*.json")
            page = "lab/workspaces/{name}/tree/notebooks/labelling/{name}.ipynb"
            address = f"{json.loads(about.read_text())['url']}{page}?token={token}"
            yield folder / "notebooks" / "labelling", address
        finally:
            process.terminate()


def write_notebook(path, code):
    cells = [nbformat.v4.new_code_cell(f"import matchgauge as mg\n{code}")]
    kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
    nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=kernel), path)


class Lab:
    """What a user does in one browser tab."""

    def __init__(self, page, folder, address):
        self.page, self.folder, self._address = page, folder, address
        self.widget = page.locator(".mg-review")
        self.heading, self.alert, self.note, self.tally = (
            self.widget.locator(f".{part}") for part in ("heading", "alert", "note", "tally")
        )

    def open(self, name, before=""):
        self.page.add_init_script(before)
        self.page.goto(self._address.format(name=name))
        self.run_all()

    def command(self, name, **arguments):
        self.page.evaluate("([n, a]) => { jupyterapp.commands.execute(n, a) }", [name, arguments])

    def run_all(self):
        expect(self.page.get_by_text("| Idle")).to_be_visible()
        self.page.evaluate("jupyterapp.commands.execute('notebook:run-all-cells')")
        expect(self.heading).not_to_be_empty()
        self.heading.click()

    def kernel(self, action):
        self.page.evaluate(f"jupyterapp.shell.currentWidget.sessionContext.{action}()")

    def edit(self, old, new):
        self.page.evaluate(
            """([old, text]) => {
              for (const { sharedModel: cell } of jupyterapp.shell.currentWidget.model.cells)
                if (cell.source.includes(old)) cell.source = cell.source.replace(old, text);
            }""",
            [old, new],
        )

    def glance(self):
        expect(self.widget).not_to_contain_text("Searching…")
        self.page.evaluate(GLANCE)

    def press(self, *keys):
        for key in keys:
            self.glance()
            self.page.keyboard.press(key)

    def type(self, text):
        """After a pause, as someone does who has read the row."""
        self.page.wait_for_timeout(600)
        self.glance()
        self.page.keyboard.type(text)

    def saved(self, sheet, count):
        """The sheet by another reader than ours, once the widget has saved that many answers."""
        expect(self.tally).to_contain_text(re.compile(rf": {count} of \d+ saved \(.*\)$"))
        path = self.folder / sheet
        return pd.read_excel(path, engine="openpyxl", dtype=str, keep_default_na=False)

    def last_output(self):
        cells = self.page.evaluate("jupyterapp.shell.currentWidget.model.toJSON().cells")
        return str(cells[-1]["outputs"])

    def photo(self, name):
        self.page.screenshot(path=self.folder.parents[1] / f"{name}.png")


@pytest.fixture
def lab(browser, server):
    expect.set_options(timeout=PATIENCE)
    page, trouble = browser.new_page(viewport={"width": 1280, "height": 720}), []
    page.set_default_timeout(PATIENCE)
    page.route(re.compile(r"^https?://(?!127\.0\.0\.1:)"), lambda route: trouble.append(route))
    page.on("pageerror", lambda error: "blob:" in error.stack and trouble.append(error.stack))
    yield (lab := Lab(page, *server))
    lab.photo("last")
    lab.kernel("shutdown")
    page.close()
    assert trouble == []


def test_the_loop_for_pairs(lab):
    def labels(count, sheet="sheets/pairs-1.xlsx"):
        return "".join(lab.saved(sheet, count)["label"])

    lab.open("pairs")
    lab.press(*"ynu10?")
    assert labels(6) == "10?10?"
    lab.photo("pairs")

    # A double click, a key that is held down, and keys that outrun the eye each answer once.
    lab.glance()
    lab.widget.get_by_role("button", name="Yes").dblclick(delay=120)
    lab.glance()
    lab.page.keyboard.down("n")
    lab.glance()
    lab.page.keyboard.down("n")
    lab.page.keyboard.up("n")
    lab.widget.evaluate(AT_ONCE, [*"uyy"])
    expect(lab.note).to_contain_text("before the row could be read")
    assert labels(9) == "10?10?10?"

    # Going back changes a label or clears it. No key is JupyterLab's, where B would add a cell.
    lab.press(*"bbybx", "a", "m", "d", "d")
    assert labels(8) == "10?10?11"
    assert lab.page.evaluate("jupyterapp.shell.currentWidget.model.cells.length") == 6

    # After a look at another tab, "0 0" is two answers and no restart.
    lab.command("launcher:create")
    lab.page.locator(".lm-DockPanel .lm-TabBar-tab", has_text="pairs.ipynb").click()
    lab.press("0", "0")
    assert labels(10) == "10?10?1100"
    expect(lab.page.locator(".jp-Dialog")).to_have_count(0)

    # Escape gives the keys back.
    lab.press("Escape", "b")
    lab.page.wait_for_function("jupyterapp.shell.currentWidget.model.cells.length == 7")
    lab.heading.click()

    # A row that is out of view gets no answer, but comes back into view.
    lab.page.locator(".jp-WindowedPanel-outer").evaluate("(outer) => outer.scrollTo(0, 0)")
    expect(lab.heading).not_to_be_in_viewport()
    lab.press("y")
    expect(lab.note).to_contain_text("out of view")
    expect(lab.heading).to_be_in_viewport()

    lab.kernel("restartKernel")
    expect(lab.alert).to_contain_text("The kernel does not reply. Every answer so far is saved.")
    lab.photo("dead")
    lab.press("y")
    lab.run_all()
    expect(lab.heading).to_contain_text("Row 12:")
    assert labels(10) == "10?10?1100"

    # The rest is labelled in a spreadsheet, and some get a second look, which is blind.
    sheet = lab.saved("sheets/pairs-1.xlsx", 10)
    truth = pd.read_csv(EXAMPLES / "patient-truth.csv", index_col="id")["entity"]
    sheet["label"] = (sheet["id_l"].map(truth) == sheet["id_r"].map(truth)).astype(int)
    sheet.to_excel(lab.folder / "sheets/pairs-1.xlsx", index=False)
    lab.edit('rounds = ["new"]', 'rounds = ["new", "recheck"]')
    lab.run_all()
    expect(lab.heading).to_have_text("Row 2: is this a match?")
    lab.press("n")
    assert labels(1, "sheets/pairs-2.xlsx") == "0"
    assert "95% interval" in lab.last_output()


def test_the_loop_for_entities(lab):
    records = pd.read_csv(EXAMPLES / "patients.csv", dtype=str, keep_default_na=False)
    truth = pd.read_csv(EXAMPLES / "patient-truth.csv", index_col="id")["entity"]
    entity_of = {tuple(fields): truth[id] for id, *fields in records.to_numpy()}
    path = "sheets/entities.xlsx"

    def partners_on_the_page():
        """The keys that a faultless reviewer presses, who sees only the fields."""
        lab.glance()
        drawn, *offered = (
            entity_of[tuple(line.split("\t")[2:])]
            for line in lab.widget.locator(".drawn, .candidates tr").all_inner_texts()
        )
        return [str(number % 10) for number, each in enumerate(offered, 1) if each == drawn]

    def resolve():
        while keys := partners_on_the_page():
            lab.press(*keys, "Enter")
        lab.press("Enter")

    def entities(count):
        rows = lab.saved(path, count).query("entity != ''")
        return sorted(rows.groupby("entity")["id"].agg(sorted))

    def true_entities(ids):
        return sorted(sorted(truth.index[truth == each]) for each in {*truth[ids]})

    lab.open("entities")
    drawn = lab.saved(path, 0)["id"].tolist()
    assert not re.search(r"p\d{3}|0\.\d", lab.widget.inner_text())  # neither an id nor a score
    for _ in range(3):
        resolve()
    assert entities(sum(truth[drawn].isin(truth[drawn[:3]]))) == true_entities(drawn[:3])

    # A tick is saved at once. It counts for nothing yet, and is there after a restart.
    while not (keys := partners_on_the_page()):
        lab.press("Enter")
    lab.widget.locator(".candidates tr").nth(int(keys[0]) - 1).locator("td").first.click()
    lab.photo("entities")
    row = int(re.search(r"\d+", lab.heading.inner_text())[0])
    done = sum(truth[drawn].isin(truth[drawn[: row - 2]]))
    assert len(entities(done)) == len(true_entities(drawn[: row - 2])) + 1
    lab.kernel("restartKernel")
    lab.run_all()
    expect(lab.heading).to_contain_text(f"Row {row}:")
    expect(lab.widget.locator(".ticked-yes")).to_have_count(1)
    lab.press(*partners_on_the_page()[1:], "Enter")
    resolve()
    done = sum(truth[drawn].isin(truth[drawn[: row - 1]]))
    assert entities(done) == true_entities(drawn[: row - 1])

    # A typed search finds a stranger. It is ticked by mistake, and unticked on going back.
    stranger = records[~records["id"].map(truth).isin(truth[drawn])].iloc[0]
    lab.type("/" + " ".join(stranger[1:]) + "\n")
    expect(lab.heading).to_contain_text(f'most like "{" ".join(stranger[1:]).strip()}"')
    lab.press("1", "Enter")
    resolve()
    current = int(re.search(r"\d+", lab.heading.inner_text())[0])
    done = sum(truth[drawn].isin(truth[drawn[: current - 2]]))
    assert stranger["id"] in lab.saved(path, done)["id"].tolist()
    lab.press("ArrowLeft")
    lab.glance()
    lab.photo("back")
    lab.widget.locator(".ticked-yes", has_text=stranger["street"]).click()
    assert entities(done) == true_entities(drawn[: current - 2])

    # A record of a finished entity brings the others along, and takes them away again.
    lab.press("ArrowRight")
    earlier = records.set_index("id").loc[drawn[row - 2]]
    lab.type(" ".join(earlier) + "\n")
    expect(lab.widget.locator(".candidates tr").first).to_contain_text(f"with row {row}")
    lab.press("1")
    expect(lab.widget.locator(".ticked-yes")).to_have_count(sum(truth == truth[earlier.name]))
    lab.press("1")
    expect(lab.widget.locator(".ticked-yes")).to_have_count(0)
    lab.press("Enter", "+")
    expect(lab.widget.locator(".candidates .ticked-yes")).to_have_count(10)
    lab.press("Delete")
    assert entities(done) == true_entities(drawn[: current - 2])

    # Text answers nothing, whatever it starts with.
    for text in "muller", "Ulf X", "65 Bridge Road", "1992-05-01", "01/05/1992":
        lab.type(text + "\n")
        expect(lab.heading).to_contain_text(f'Row {current}: the records most like "{text}"')
        assert entities(done) == true_entities(drawn[: current - 2])
    lab.press("Enter", "ArrowDown")

    # Unsure of a candidate, and unsure of a record.
    lab.press("?", "0", "?", "Enter")
    answers = lab.saved(path, done + 1)["entity"]
    assert answers[current - 2] == "?" and answers.str.fullmatch(r"search-\w+\?").sum() == 1
    lab.run_all()
    assert "95% interval" in lab.last_output()


def test_back_leads_through_the_records_that_were_asked_about(lab):
    sheet = mg.sample_records(EXAMPLES / "patients.csv", size=7)
    sheet["entity"] = ["A", "B", "A", None, None, "B", "C"]
    write_table(sheet, lab.folder / "along.xlsx")
    code = 'mg.review("along.xlsx", records="../../data/examples/patients.csv")'
    write_notebook(lab.folder / "along.ipynb", code)
    lab.open("along")
    expect(lab.heading).to_contain_text("Row 5:")
    lab.press("ArrowLeft")
    expect(lab.heading).to_contain_text("Row 3:")
    lab.press("Delete")
    expect(lab.note).to_have_text(
        "Cleared the entity of row 3, with its 1 other record. "
        "Row 7 was in it, and is open again too."
    )
    assert "".join(lab.saved("along.xlsx", 3)["entity"]) == "AAC"


def test_the_loop_for_placenames(lab):
    lab.open("placenames")
    expect(lab.widget.get_by_role("link")).to_have_attribute("href", re.compile("geonames.org/.+"))
    lab.press(*"110")

    # Text answers nothing, whatever it starts with.
    for text in "new york", "Ulm", "York", "Buffalo", "1 de Mayo", "100 Mile House":
        lab.type(text + "\n")
        expect(lab.heading).to_contain_text(re.compile("Row 5: (is it one|nothing was found)"))
        expect(lab.widget.get_by_role("searchbox")).to_have_value(text)
        labels = lab.saved("sheets/placenames-1.xlsx", 3)["label"]
        assert "".join(labels) == "110"

    # An id is typed as in a spreadsheet, and none of its digits is an answer.
    lab.type("id:3832815\n")
    expect(lab.note).to_contain_text("Row 5 is linked to")

    lab.type("/San Martin\n")
    expect(lab.widget).to_contain_text(re.compile(r"Only 9 of \d+ places are shown"))
    lab.photo("search")
    lab.type("wien, AT\n")
    expect(lab.widget.locator(".places tr").first).to_contain_text("Vienna, Wien, AT [2761369]")
    lab.press("1")
    labels = lab.saved("sheets/placenames-1.xlsx", 5)["label"]
    assert labels[:6].tolist() == ["1", "1", "0", "id:3832815", "id:2761369", ""]

    # Another place makes the match wrong, and its own id does not.
    expect(lab.tally).to_contain_text("(2 yes, 1 no, 0 unsure, 2 wrong and corrected)")
    lab.type(f"id:{lab.saved('sheets/placenames-1.xlsx', 5)['match_ids'][5]}\n")
    expect(lab.tally).to_contain_text("(3 yes, 1 no, 0 unsure, 2 wrong and corrected)")
    lab.press("ArrowLeft", "Delete")
    expect(lab.note).to_contain_text(re.compile(r'Cleared the label "id:\d+" of row 7'))
    lab.saved("sheets/placenames-1.xlsx", 5)

    lab.kernel("restartKernel")
    lab.edit('rounds = ["sample"]', 'rounds = ["sample", "open"]')
    lab.run_all()
    expect(lab.heading).to_contain_text("Row 2: which place is it?")
    lab.photo("open")
    lab.press("2")
    assert lab.saved("sheets/placenames-2.xlsx", 1)["label"][0] == "2"
    linked = pd.read_csv(lab.folder / "sheets/linked.csv", dtype=str)
    assert {*linked.query("link_decision == 'chosen'")["link_id"]} == {"3832815", "2761369"}


def test_a_sheet_that_others_change_and_a_long_list(lab):
    write_notebook(lab.folder / "own.ipynb", 'mg.review("mine/own.xlsx")')
    sheet = pd.DataFrame(
        {
            "id_l": [f"{i:03}" for i in range(6)],
            "id_r": [f"-x{i}Q" for i in range(6)],
            **{"name_l": "Katherine O'Neill", "name_r": "Catherine O'Neil"},
            **{"note_l": MARKUP, "note_r": MARKUP, "my_guess": "17.25"},
            "label": ["no"] + [""] * 5,
        }
    )
    write_table(sheet, path := lab.folder / "mine/own.xlsx")

    def labels(count):
        return lab.saved(path, count).sort_values("id_l")["label"].tolist()

    # It starts at the first unchecked row, and shows text as text.
    lab.open("own")
    expect(lab.heading).to_contain_text("Row 3:")
    assert MARKUP in lab.widget.inner_text() and "17.25" not in lab.widget.inner_html()
    assert lab.widget.locator("tr", has_text="name").locator("mark").all_inner_texts() == [*"KlC"]
    expect(lab.widget).to_contain_text("Not shown: my_guess.")

    # While a spreadsheet has it open, nothing is saved and the pair stays.
    (mark := path.with_name("~$own.xlsx")).touch()
    lab.press("n")
    expect(lab.alert).to_contain_text("1 answer not saved in own.xlsx. It is open in a spreadsheet")
    lab.press("y")
    expect(lab.heading).to_contain_text("Row 3:")

    # There it is sorted and filled further. The answer that waited then finds its pair.
    edited = lab.saved(path, 1)
    edited.loc[2, "label"] = "TRUE"
    edited[::-1].to_excel(path, index=False)
    mark.unlink()
    lab.press("Enter")
    assert labels(3) == ["no", "0", "TRUE", "", "", ""]

    # A label that the user has not seen stays.
    edited = lab.saved(path, 3)
    edited.loc[0, "label"] = "1"
    edited.to_excel(path, index=False)
    lab.press("n")
    expect(lab.alert).to_contain_text("was labelled 'yes' meanwhile")
    lab.press("Enter")
    expect(lab.heading).to_contain_text("Row 3:")
    lab.press("u", "u")
    assert labels(6) == ["no", "0", "TRUE", "?", "?", "1"]
    expect(lab.heading).to_have_text("Every row is checked and saved.")
    expect(lab.widget).to_contain_text('mg.estimate_linkage(pairs, "mine/own.xlsx", threshold=')

    # Of ten places or more, a number ends with Enter. The name stays in view beside the last.
    places = pd.DataFrame({"id": range(40), "name": "Berg", "population": range(400, 0, -10)})
    places = pd.concat([places, pd.DataFrame({"id": [50, 51], "name": "Au", "population": 5})])
    names = pd.DataFrame({"name": ["Berg"] * 6 + ["Au", "X"], "county": [*"abcabcde"]})
    matches = mg.match_placenames(names, places)
    path.unlink()
    mg.sample_placenames(matches, pick="open", out=path)
    lab.command("apputils:change-theme", theme="JupyterLab Dark")
    lab.run_all()
    expect(lab.widget).to_contain_text("Only 30 of 40 places are shown.")
    lab.press("3", "1", "Enter", "1", "0", "Enter", "0", "Enter")
    lab.press("2", "9", "Enter")
    expect(lab.note).to_contain_text("the part of the list that was out of view")
    lab.widget.get_by_role("button", name="30").scroll_into_view_if_needed()
    expect(lab.widget.locator(".subject")).to_be_in_viewport()
    lab.photo("long")
    lab.glance()
    lab.widget.get_by_role("button", name="30").click()
    lab.press("3", "2", "1")
    lab.type("id:50\n")
    lab.saved(path, 5)
    linked = mg.link_placenames(matches, path).groupby("county")["link_id"].first().fillna("")
    assert linked[lab.saved(path, 5)["county"]].tolist() == ["9", "", "29", "51", "50"]


def test_a_page_follows_a_key_at_once(lab, outside_data):
    """On 50,000 records, near the end of a sheet. Run it with -s to see the times."""
    folder = outside_data / "linkage" / "historical"
    records = pd.read_parquet(folder / "records.parquet")
    sheet = mg.sample_records(records, size=200)
    truth = records.set_index("unique_id")["entity"]
    sheet.loc[:179, "entity"] = sheet["unique_id"].map(truth)
    members = records[records["entity"].isin(sheet["entity"])]
    sheet = pd.concat([sheet, members[~members["unique_id"].isin(sheet["unique_id"])]])
    write_table(sheet, lab.folder / "full.xlsx")
    files = f"records={str(folder / 'records.parquet')!r}, pairs={str(folder / 'pairs.parquet')!r}"
    write_notebook(lab.folder / "full.ipynb", f'mg.review("full.xlsx", {files})')
    lab.open("full", before=f"({STOPWATCH})()")
    for keys in ["123", "1", ""] * 6:
        lab.press(*keys)
        lab.widget.locator(".candidates tr").last.scroll_into_view_if_needed()
        lab.page.wait_for_timeout(500)  # to read the rest of the page
        lab.press("Enter")
    lab.glance()
    waits = pd.Series(lab.page.evaluate("waits"))
    print(f"From Enter to the page: median {waits.median():.0f} ms, at most {waits.max():.0f} ms")
    assert len(waits) == 18 and waits.median() < 100


def test_the_resolver_in_firefox(firefox, server):
    folder, address = server

    def once(test):
        deadline = time.monotonic() + PATIENCE / 1000
        while not firefox.evaluate(f"() => {test}"):
            assert time.monotonic() < deadline, test
            time.sleep(0.2)

    def press(key):
        time.sleep(1)
        keys = [{"type": "keyDown", "value": key}, {"type": "keyUp", "value": key}]
        actions = [{"type": "key", "id": "keys", "actions": keys}]
        firefox.call("input.performActions", context=firefox.tab, actions=actions)

    mg.sample_records(EXAMPLES / "patients.csv", size=3, out=folder / "three.csv")
    code = 'mg.review("three.csv", records="../../data/examples/patients.csv")'
    write_notebook(folder / "three.ipynb", code)
    firefox.resize(1280)
    firefox.open(address.format(name="three"))
    once("document.body.innerText.includes('| Idle')")
    firefox.evaluate("() => { jupyterapp.commands.execute('notebook:run-all-cells') }")
    once("document.querySelector('.candidates') != null")
    firefox.evaluate("() => document.querySelector('.mg-review').click()")
    press("1")
    once("document.querySelector('.ticked-yes') != null")
    for key in (ENTER := "\ue007"), ENTER, "?", ENTER:
        press(key)
    once("document.querySelector('.tally').textContent.endsWith('(1 resolved, 1 unsure)')")
    shot = firefox.call("browsingContext.captureScreenshot", context=firefox.tab)["data"]
    (folder.parents[1] / "firefox.png").write_bytes(base64.b64decode(shot))
    answers = pd.read_csv(folder / "three.csv")["entity"].fillna("").tolist()
    assert answers == [answers[0], "?", "", answers[0]]
