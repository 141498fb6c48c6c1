import numpy as np
import pytest

from matchgauge.errors import InputError
from matchgauge.manuscripts.pdf import page_picture, read_pdf


def texts(path, role):
    return " ".join(word.text for word in read_pdf(path).words if word.role == role)


def test_words_go_on_over_columns_pages_and_hyphens(page, pdf):
    first = page().text(50, 700, "We reach a preci-").text(320, 60, "sion of 0.83 in 10-")
    first.text(320, 72, "20 runs, and re-").text(300, 780, "1")
    path = pdf(first, page().text(50, 60, "call 0.7", ("2", 4)).text(300, 780, "2"))
    assert texts(path, "text") == "We reach a preci-sion of 0.83 in 10- 20 runs, and re-call 0.7^2"
    assert str(read_pdf(path).words[-2].place) == "paper.pdf, page 2"


def test_each_word_has_its_role(page, pdf):
    pages = [page().text(50, 30, f"A journal 12, page {n + 7}") for n in range(3)]
    for n in range(6):
        pages[0].text(20, 80 + 12 * n, str(n + 1)).text(50, 80 + 12 * n, f"line {n}.5")
    pages[1].text(50, 100, "Table 1: Few.").table(50, 120, ["M|F score", "a b|1 ± 2", "c|3"])
    pages[2].text(50, 100, "References", size=12).text(50, 120, "Smith 2001, 45.")
    pages[2].text(50, 150, "A Proofs", size=12).text(50, 170, "Of 9.")
    path = pdf(*pages)
    heads = [f"A journal 12, page {n}" for n in (7, 8, 9)]
    assert texts(path, "margin") == f"{heads[0]} 1 2 3 4 5 6 {heads[1]} {heads[2]}"
    assert texts(path, "caption") == "Table 1: Few."
    assert texts(path, "table") == "M F score a b 1 ± 2 c 3"
    assert texts(path, "references") == "References Smith 2001, 45."
    assert texts(path, "text").endswith("line 5.5 A Proofs Of 9.")


@pytest.mark.parametrize("rotate", [0, 90, 180, 270])
@pytest.mark.parametrize("sideways", [False, True])
def test_a_box_holds_the_ink_of_its_word(page, pdf, rotate, sideways):
    path = pdf(page(rotate, sideways).text(100, 300, "0.8312", size=20))
    [word], picture = read_pdf(path).words, page_picture(path, 1, dpi=72)
    assert picture.size == read_pdf(path).pages[0]
    ys, xs = np.nonzero(np.asarray(picture.convert("L")) < 128)
    ink = np.array([xs.min(), ys.min(), xs.max(), ys.max()])
    assert np.all(np.abs(ink - word.place.box) < 7)


@pytest.mark.parametrize("kind", ["picture", "hidden text", "text under the picture"])
def test_a_scan_is_refused(page, pdf, kind):
    scan = page()
    if kind != "picture":
        scan.text(50, 100, "Table 1: 0.83", mode=3 if kind == "hidden text" else 0)
    with pytest.raises(InputError, match="is a scan"):
        read_pdf(pdf(scan.picture()))


def test_what_does_not_show_is_not_read(page, pdf):
    paper = page().text(50, 100, "0.83").text(50, 120, "0.97", mode=3).text(700, 100, "0.99")
    assert texts(pdf(paper), "text") == "0.83"


@pytest.mark.parametrize("content", [b"", b"<html>Not found</html>", b"%PDF-1.4\n1 0 obj"])
def test_a_damaged_file_is_named(tmp_path, content):
    (tmp_path / "a.pdf").write_bytes(content)
    with pytest.raises(InputError, match=r"a\.pdf cannot be read as a PDF"):
        read_pdf(tmp_path / "a.pdf")
    with pytest.raises(InputError, match="No such file"):
        read_pdf(tmp_path / "b.pdf")


def test_too_many_pages_are_refused(page, pdf):
    with pytest.raises(InputError, match="limit of 500 pages"):
        read_pdf(pdf(*[page()] * 501))
