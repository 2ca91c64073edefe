"""The contact sheet, as text and in a browser."""

import tracemalloc

import numpy as np
import pytest

import veduta as vd
from veduta.batch.sheets.page import CARDS_ON_A_PAGE, contact_sheet
from viewer.conftest import browser  # noqa: F401 - a fixture

MARKUP = "</script><!--<img src=x onerror=\"document.title='run'\"> $cards &amp; #1?%20é"


def ok(name, output="model", views=1):
    result = {"views": views, "picture": "000.png"}
    return {"input": name, "status": "ok", "seconds": 0.5, "output": output, "result": result, "warnings": []}


def failed(name, cause):
    return {"input": name, "status": "failed", "seconds": 0.5, "cause": cause}


@pytest.fixture
def opened(browser, tmp_path):  # noqa: F811
    page, faults = browser.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("request", lambda request: request.url.startswith(tmp_path.as_uri()) or faults.append(request))

    def open_sheet(entries, title="out"):
        (tmp_path / "index.html").write_bytes(b"".join(contact_sheet(lambda: entries, title)))
        page.goto((tmp_path / "index.html").as_uri())
        return page

    yield open_sheet
    page.close()
    assert not faults


def test_names_and_causes_stay_text_and_links_work(opened, tmp_path):
    name = MARKUP.replace("/", "")
    (tmp_path / name).mkdir()
    for view in range(2):
        vd.write_image(tmp_path / name / f"00{view}.png", np.zeros((4, 5 + view, 4), np.uint8))
    page = opened([ok(f"a/{name}", name, views=2), failed("b/two\nlines\udcff.obj", MARKUP)], title=MARKUP)
    assert page.title() == MARKUP
    assert page.locator("li b").all_text_contents() == [name, r"two\nlines\udcff.obj"]
    assert page.locator(".cause").text_content() == MARKUP
    page.wait_for_function("document.images.length == 1 && document.images[0].naturalWidth == 5")
    page.hover("img", position={"x": 170, "y": 20})
    page.wait_for_function("document.images[0].naturalWidth == 6")
    page.fill("[type=search]", "</SCRIPT> &amp;")
    assert page.locator("li").count() == 1


def test_the_filter_reaches_all_pages(opened):
    entries = [failed(f"m{n}.obj", f"cause {n % 100}") for n in reversed(range(600))]
    page = opened([*entries, ok("z.obj") | {"result": None}])
    assert page.locator("li b").all_text_contents() == [f"m{n}.obj" for n in range(CARDS_ON_A_PAGE)]
    page.click("#next")
    assert page.locator("li b").first.text_content() == f"m{CARDS_ON_A_PAGE}.obj"
    page.fill("[type=search]", "99 cause")
    assert page.locator("li b").all_text_contents() == [f"m{n}.obj" for n in range(99, 600, 100)]
    page.fill("[type=search]", "")
    page.click("text=Rendered")
    assert page.locator("li b").all_text_contents() == ["z.obj"]


def test_memory_does_not_grow_with_the_models():
    def peak(count):
        tracemalloc.start()
        for _ in contact_sheet(lambda: (ok(f"{n}.obj") for n in range(count)), "out"):
            pass
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    assert peak(9000) < 1.2 * peak(3000)
