"""The web page in a real Chromium: the inbox with 200 features, and a diff of 20,000 lines."""

import statistics
import time

from common import in_parallel, project_of, scratch_world
from review import large_change

from support.web import Web, chromium, paired_page


def report(what, limit, measure):
    times = [measure(turn) for turn in range(8)][1:]
    median, worst = statistics.median(times), max(times)
    print(
        f"{what:44}{median:6.2f} s, worst {worst:5.2f} s  at most {limit}: {'met' if median <= limit else 'MISSED'}"
    )


def seconds(act, shown):
    act()
    began = time.perf_counter()
    shown.wait_for()
    return time.perf_counter() - began


def opening(page, url, shown):
    page.goto("about:blank")
    began = time.perf_counter()
    page.goto(url, wait_until="commit")
    shown.wait_for()
    return time.perf_counter() - began


def inbox(world, browser):
    project = project_of(world, "fleet", 20)
    in_parallel(lambda n: project.new(f"f{n}", {f"f{n}.py": "x\n"}), range(200))
    web = Web(project)
    with paired_page(browser, web) as page:
        report("the inbox, 200 features", 1, lambda _: opening(page, web.url, page.locator(".card").nth(199)))
        change = lambda n: seconds(
            lambda: project.woodlot("ready", f"f{n}"), page.get_by_label(f"Review f{n}", exact=True)
        )
        report("a change shows there", 1, change)


def diff(world, browser, files):
    project = large_change(world, files)
    web = Web(project)
    with paired_page(browser, web) as page:
        url, coloured = f"{web.url}/review?name=large{files}", page.locator(".cell .word").first
        print(f"{'the first time, with nothing remembered':44}{opening(page, url, coloured):6.2f} s")
        report(f"20,000 lines in {files} files, in colour", 2, lambda _: opening(page, url, coloured))


if __name__ == "__main__":
    with scratch_world() as world, chromium(world.root) as browser:
        for files in (1, 200):
            diff(world, browser, files)
    with scratch_world() as world, chromium(world.root) as browser:
        inbox(world, browser)
