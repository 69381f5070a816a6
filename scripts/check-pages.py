#!/usr/bin/env python3
"""Uses the pages of `profile` and `paper` in Chromium, as a reader would.

Each check runs on the page as it is written, where it must pass, and on a copy with a fault, where it must fail.
Needs `chromium` on the PATH, and `pip install playwright`.
"""

import argparse
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from urllib.parse import unquote, urlsplit

from playwright.sync_api import Browser, Locator, Page, expect, sync_playwright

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
    expect(page.locator("#tree .cell").get_by_text("starved store-queue+dcache-miss+llc-miss").first).to_be_visible()
    cut = page.locator(".cell > small").evaluate_all("all => all.filter(it => it.scrollWidth > it.clientWidth).length")
    assert cut == 0, f"{cut} causes are cut off"


def shows_the_blame(page: Page) -> None:
    expect(page.locator(".blame tr", has_text="jalr a2").first).to_be_visible()


def sorts(page: Page) -> None:
    expect(names(page).first).to_have_text(SYMBOL)
    for heading, first in [("function", "main"), ("runs", "link_nodes"), ("commit", SYMBOL)]:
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


def script(code: str) -> str:
    return f"<script>{code}</script>"


def swallow(event: str) -> str:
    return script(f"addEventListener('{event}', event => event.stopPropagation(), true)")


# Each check, with markup that gives a page the fault that it looks for.
OF_ANY_PAGE: dict[Check, str] = {
    runs_without_error: script("undefined.name"),
    fits_the_window: "<div style='width: 1300px; height: 1px'></div>",
    links_resolve: "<a href='tables/gone.csv'>gone</a>",
}
OF_THE_PROFILE: dict[Check, str] = OF_ANY_PAGE | {
    links_resolve: "<a href='#0x1'>gone</a>",
    needs_no_other_file: "<img src='gone.png'>",
    shows_whole_causes: "<style>.cell > small { white-space: nowrap; overflow: hidden }</style>",
    shows_the_blame: "<style>.blame { display: none }</style>",
    sorts: swallow("click"),
    searches: swallow("input"),
    collapses: swallow("click"),
    follows_a_finding: script("addEventListener('click', event => event.preventDefault())"),
    goes_back_to_the_findings: script(
        "addEventListener('click', event => document.getElementById(event.target.hash.slice(1)).scrollIntoView())"
    ),
}


def write_pages(cyclestack: Path, folder: Path) -> dict[Path, dict[Check, str]]:
    name, program = b"chase_pointers", (WORKLOADS / "bin/four_phases.elf").read_bytes()
    shutil.copy(WORKLOADS / "four_phases.c", folder)
    (folder / "program").write_bytes(program.replace(name, SYMBOL.encode().ljust(len(name), b"\0")))
    for line in [
        "profile ./program --policy dt --format html -o profile.html",
        "paper sudoku fft --instructions 4k --seeds 2 --out paper",
    ]:
        subprocess.run([cyclestack, *line.split()], cwd=folder, check=True, stderr=subprocess.DEVNULL)
    return {folder / "profile.html": OF_THE_PROFILE, folder / "paper/index.html": OF_ANY_PAGE}


def failure(page: Page, path: Path, check: Check) -> str | None:
    page.goto("about:blank")
    page.goto(path.as_uri())
    try:
        check(page)
        runs_without_error(page)
    except AssertionError as error:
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
