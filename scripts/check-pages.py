#!/usr/bin/env python3
"""Uses the pages of `profile` and `paper` in Chromium, as a reader would.

Each check runs on the page as it is written, where it must pass, and on a copy with a fault, where it must fail.
Needs `chromium` on the PATH, and `pip install playwright`.
"""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from urllib.parse import unquote, urlsplit

from playwright.sync_api import Browser, Error, Locator, Page, expect, sync_playwright

WORKLOADS = Path(__file__).resolve().parent.parent / "eval/workloads"
WIDTHS = [1280, 390]
# The costliest function gets this name, which must stay text.
SYMBOL = 'a<b>&"c_1%'
TOP_ROWS = "#tree > .children > [data-keys]"

Check = Callable[[Page], None]


def names(page: Page) -> Locator:
    return page.locator(f"{TOP_ROWS}:visible > summary .name")


def runs_without_error(page: Page) -> None:
    assert not page.page_errors(), page.page_errors()


def needs_no_other_file(page: Page) -> None:
    assert page.locator("[src], link").count() == 0, "it loads another file"


def fits_the_window(page: Page) -> None:
    page.evaluate("document.querySelectorAll('details').forEach(it => it.open = true)")
    excess = page.evaluate("document.documentElement.scrollWidth - document.documentElement.clientWidth")
    assert excess <= 0, f"it scrolls sideways by {excess} pixels"


def links_resolve(page: Page) -> None:
    links = [urlsplit(url) for url in page.evaluate("[...document.links].map(link => link.href)")]
    ids = set(page.evaluate("[...document.querySelectorAll('[id]')].map(it => it.id)"))
    local = [link for link in links if link.scheme == "file"]
    assert local, "it has no links"
    for link in local:
        here = link.path == urlsplit(page.url).path
        found = unquote(link.fragment) in ids if here else Path(unquote(link.path)).exists()
        assert found, f"{link.geturl()} leads nowhere"


def shows_whole_causes(page: Page) -> None:
    expect(page.locator("#tree .cell").get_by_text(re.compile(r"^stall [a-z-]+\+[a-z-]+$")).first).to_be_visible()
    cut = page.locator(".cell > small").evaluate_all("all => all.filter(it => it.scrollWidth > it.clientWidth).length")
    assert cut == 0, f"{cut} causes are cut off"


def shows_the_blame(page: Page) -> None:
    expect(page.locator(".scroll tr", has_text="jalr a2").first).to_be_visible()


def sorts(page: Page) -> None:
    expect(names(page).first).to_have_text(SYMBOL)
    for heading, first in [("function", "main"), ("runs", SYMBOL), ("function", "main"), ("commit", SYMBOL)]:
        page.locator("#headings button", has_text=heading).first.click()
        expect(names(page).first).to_have_text(first)
    page.get_by_role("button", name="commit").first.click()
    expect(names(page).last).to_have_text(SYMBOL)


def searches(page: Page) -> None:
    functions = names(page).count()
    page.get_by_role("searchbox").fill(" Flip_Coins.const")
    expect(names(page)).to_contain_text(["flip_coins"])
    expect(names(page)).to_have_count(1)
    page.get_by_role("searchbox").fill("divu")
    expect(page.locator("div.row:visible .name")).to_contain_text(["divu a0"])
    page.get_by_role("searchbox").fill("no such name")
    expect(page.get_by_role("status")).to_have_text("0 matches")
    page.get_by_role("searchbox").fill("")
    expect(names(page)).to_have_count(functions)


def collapses(page: Page) -> None:
    expect(page.locator("#tree details[open]")).not_to_have_count(0)
    page.get_by_role("button", name="Collapse all").click()
    expect(page.locator("#tree details[open]")).to_have_count(0)


def follows_a_finding(page: Page) -> None:
    page.get_by_role("searchbox").fill("flip_coins")
    page.locator("#findings a", has_text="divide").click()
    row = page.locator(".row:target")
    expect(row).to_contain_text("divu")
    expect(row).to_be_in_viewport(ratio=0.9)
    expect(row.locator("xpath=ancestor::details[1]/summary")).to_contain_text("x = x / i")


def goes_back_to_the_findings(page: Page) -> None:
    link = page.locator("#findings a", has_text="divide")
    link.click()
    expect(link).not_to_be_in_viewport()
    page.go_back()
    expect(link).to_be_in_viewport()


def marks_each_finding_in_view(page: Page) -> None:
    page.locator("#headings button").first.click()
    links = page.locator("#findings a").all()
    for link in links[:1] + links[-2:]:
        link.click()
        page.evaluate("async () => { for (let n = 0; n < 12; n++) await new Promise(requestAnimationFrame) }")
        row = page.locator(".row:target")
        box, headings = row.bounding_box(), page.locator("#headings").bounding_box()
        assert box["y"] >= max(0, headings["y"] + headings["height"]), "the row is under the headings, or above them"
        assert box["y"] + box["height"] <= page.viewport_size["height"], "the row is below the window"
        page.mouse.move(100, 200)
        pointed = colours(page.locator(".row:hover"))
        assert pointed and pointed != colours(row), "it looks like the row under the pointer"
        page.go_back()


def colours(locator: Locator) -> set[str]:
    return set(locator.evaluate_all("all => all.map(it => getComputedStyle(it).backgroundColor)"))


def leads_to_the_functions(page: Page) -> None:
    link = page.locator("nav").get_by_role("link", name="by function")
    expect(link).to_be_in_viewport()
    link.click()
    expect(page.get_by_role("searchbox")).to_be_in_viewport()


def explains_every_colour(page: Page) -> None:
    bars, keys = (colours(page.locator(it)) for it in [".bar i", ".legend i:visible"])
    assert bars and bars <= keys, f"the legend lacks {bars - keys}"


def shows_one_policy_at_a_time(page: Page) -> None:
    for policy, columns in [("tip", ["tip at commit"]), ("dt", ["dt at dispatch", "dt at commit"])]:
        page.get_by_role("combobox").last.select_option(policy)
        headings = page.locator("#headings button:visible")
        expect(headings).to_have_text([re.compile("function"), "dispatch", "commit", *columns, "runs"])
        cells = page.locator(f"{TOP_ROWS} > summary").first.locator("> :visible")
        lefts = "all => all.map(it => Math.round(it.getBoundingClientRect().left))"
        assert cells.evaluate_all(lefts) == headings.evaluate_all(lefts), "a cell is not under its heading"
        assert page.locator("#findings li").first.inner_text().count(" sees ") == 1


def keeps_the_names_of_rows(page: Page) -> None:
    wide = [it for it in page.locator(".scroll").all() if it.evaluate("it => it.scrollWidth > it.clientWidth")]
    assert wide or page.viewport_size["width"] > min(WIDTHS), "no table is wide"
    for table in wide:
        table.evaluate("it => it.scrollLeft = it.scrollWidth")
        frame, name = table.bounding_box(), table.locator("td").first.bounding_box()
        assert abs(name["x"] - frame["x"]) < 1, "the first column scrolls away"
        assert name["width"] < frame["width"] / 2, "the first column hides the others"


def downloads(page: Page) -> None:
    url = page.url
    for words in ["Markdown", "LaTeX", "SVG", "CSV", "LaTeX document", "this record"]:
        link = page.get_by_role("link", name=words, exact=True).first
        file = Path(unquote(urlsplit(link.evaluate("it => it.href")).path))
        with page.expect_download(timeout=5000) as download:
            link.click()
        assert (page.url, download.value.suggested_filename) == (url, file.name)
        assert download.value.path().read_bytes() == file.read_bytes(), f"{file.name} differs"


def joins_each_name_to_its_mark(page: Page) -> None:
    figure = page.locator("figure", has_text="against measured slowdown").locator("svg:visible")
    boxes = "all => all.map(it => it.getBBox()).map(it => [it.x, it.y, it.x + it.width, it.y + it.height])"
    labels, marks = (figure.locator(it).evaluate_all(boxes) for it in [".named text", "polygon"])
    lines = figure.locator(".named polyline").evaluate_all("all => all.map(it => [...it.points].map(p => [p.x, p.y]))")

    def near(a: list[float], b: list[float], gap: float) -> bool:
        return all(a[axis] - gap < b[axis + 2] and b[axis] - gap < a[axis + 2] for axis in [0, 1])

    assert len(labels) == len(marks) > 10
    for label, mark, line in zip(labels, marks, lines, strict=True):
        assert near(label, line[-1] * 2, 10) and any(near(it, line[0] * 2, 0) for it in marks), "a line goes astray"
        assert not any(near(it, mark, 20) for it in labels), "a name stands beside a mark"
        assert sum(near(label, other, -2) for other in labels) == 1, "two names overlap"


def script(code: str) -> str:
    return f"<script>{code}</script>"


def swallow(event: str) -> str:
    return script(f"addEventListener('{event}', event => event.stopPropagation(), true)")


# Each check, with markup that gives a page the fault that it looks for.
OF_ANY_PAGE: dict[Check, str] = {
    runs_without_error: script("undefined.name"),
    fits_the_window: "<div style='width: 1300px; height: 1px'></div>",
    keeps_the_names_of_rows: "<style>td { position: static !important }</style>",
}
OF_THE_PAPER: dict[Check, str] = OF_ANY_PAGE | {
    links_resolve: "<a href='tables/gone.csv'>gone</a>",
    downloads: swallow("click"),
    joins_each_name_to_its_mark: script("for (it of document.querySelectorAll('text')) it.setAttribute('y', 99)"),
}
OF_EVERY_POLICY: dict[Check, str] = OF_ANY_PAGE | {shows_one_policy_at_a_time: swallow("change")}
OF_A_LARGE_PROFILE: dict[Check, str] = {marks_each_finding_in_view: script("reveal = hash => {}")}
OF_THE_PROFILE: dict[Check, str] = OF_ANY_PAGE | {
    links_resolve: "<a href='#0x1'>gone</a>",
    needs_no_other_file: "<img src='gone.png'>",
    shows_whole_causes: "<style>.cell > small { white-space: nowrap; overflow: hidden }</style>",
    shows_the_blame: "<style>.scroll { display: none }</style>",
    explains_every_colour: "<style>.legend .sampled { display: none }</style>",
    leads_to_the_functions: "<style>nav { margin-top: 100vh }</style>",
    sorts: swallow("click"),
    searches: swallow("input"),
    collapses: swallow("click"),
    follows_a_finding: script("addEventListener('click', event => event.preventDefault())"),
    goes_back_to_the_findings: script(
        "addEventListener('click', event => document.getElementById(event.target.hash.slice(1)).scrollIntoView())"
    ),
}


def write_pages(cyclestack: Path, folder: Path) -> dict[Path, dict[Check, str]]:
    name, program = b"link_nodes", (WORKLOADS / "bin/four_phases.elf").read_bytes()
    shutil.copy(WORKLOADS / "four_phases.c", folder)
    (folder / "program").write_bytes(program.replace(name, SYMBOL.encode().ljust(len(name), b"\0")))
    for line in [
        "profile ./program --policy dt --format html -o profile.html",
        "profile four_phases --policy all --samples 2000 --format html -o policies.html",
        "profile ir_optimize --instructions 1500k --by block --policy dt --format html -o large.html",
        "paper sudoku --instructions 20k --samples 1000 --seeds 2 --out paper",
    ]:
        subprocess.run([cyclestack, *line.split()], cwd=folder, check=True, stderr=subprocess.DEVNULL)
    return {
        folder / "profile.html": OF_THE_PROFILE,
        folder / "policies.html": OF_EVERY_POLICY,
        folder / "large.html": OF_A_LARGE_PROFILE,
        folder / "paper/index.html": OF_THE_PAPER,
    }


def failure(page: Page, path: Path, check: Check) -> str | None:
    page.goto("about:blank")
    page.goto(path.as_uri())
    try:
        check(page)
        runs_without_error(page)
    except (AssertionError, Error) as error:
        return str(error)
    return None


def problems(browser: Browser, path: Path, checks: dict[Check, str]) -> list[str]:
    found, page, faulty = [], browser.new_page(), path.with_name("faulty.html")
    for check, fault in checks.items():
        expect.set_options(timeout=5000)
        for width in WIDTHS:
            page.set_viewport_size({"width": width, "height": 800})
            if why := failure(page, path, check):
                found.append(f"{path.name} at {width} pixels fails {check.__name__}: {why}")
        expect.set_options(timeout=500)
        faulty.write_bytes(path.read_bytes() + fault.encode())
        if failure(page, faulty, check) is None:
            found.append(f"{check.__name__} passes {path.name} with a fault")
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("cyclestack", type=Path, help="the command under test")
    cyclestack = parser.parse_args().cyclestack.resolve()
    with tempfile.TemporaryDirectory() as folder, sync_playwright() as playwright:
        pages = write_pages(cyclestack, Path(folder))
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        found = [problem for path, checks in pages.items() for problem in problems(browser, path, checks)]
    if found:
        sys.exit("\n".join(found))
    print(f"{sum(map(len, pages.values()))} checks pass at {WIDTHS} pixels, and each fails on its fault")


if __name__ == "__main__":
    main()
