"""The review screen on a diff of 20,000 lines, in tmux; and what an idle dashboard writes."""

import statistics
import time

from common import row, scratch_world


def until_shown(terminal, text, began):
    while text not in terminal.screen():
        assert time.perf_counter() - began < 30, terminal.screen()
        time.sleep(0.01)
    return time.perf_counter() - began


def change_of(world, name, files, total_lines):
    """Every other line is replaced, so that each has words to mark."""
    project, lines = world.project(name), range(total_lines // files)
    line = "value_{0}_{1} = compute({1}, mode='{2}', retries=3)  # as in the plan\n".format
    project.commit({f"src/m{at:03}.py": "".join(line(at, n, "old") for n in lines) for at in range(files)})
    changed = {
        f"src/m{at:03}.py": "".join(line(at, n, "old" if n % 2 else "new") for n in lines)
        for at in range(files)
    }
    project.in_review(name, changed)
    return project


def open_review(project, size):
    """Return a terminal that shows the project's review, and the seconds until its first line of code showed."""
    began = time.perf_counter()
    terminal = project.world.terminal(f"woodlot review {project.root.name}", project.root, size)
    return terminal, until_shown(terminal, "value_0_0 ", began)


def time_to_open(project, size):
    terminal, seconds = open_review(project, size)
    terminal.press("C-q")
    terminal.shows("[exit 0]")
    return seconds


def review(world, files, size):
    project, small = change_of(world, "large", files, 20_000), change_of(world, "small", 1, 20)
    label = f"{files} files, {size[0]} columns"
    large_opens = lambda _: time_to_open(project, size)
    row(f"{label}: opens", "a diff of 20 lines", 1.5, large_opens, lambda _: time_to_open(small, size), 9)

    pages, rows = [], []
    for _ in range(3):
        terminal, _ = open_review(project, size)
        for key, shown in [("G", f"value_{files - 1}_{20_000 // files - 1} "), ("g", "Message")] * 2:
            began = time.perf_counter()
            terminal.press(key)
            pages.append(until_shown(terminal, shown, began))
        began = time.perf_counter()
        terminal.press(*"j" * 300, "?")
        rows.append(until_shown(terminal, "Next hunk", began) / 300)
        terminal.press("C-q")
        terminal.shows("[exit 0]")
    page_time, row_time = (statistics.median(times) * 1000 for times in (pages, rows))
    print(f"{label}: a screenful {page_time:.0f} ms, a row {row_time:.1f} ms")


def idle(world):
    project = world.project("idle")
    for number in range(10):
        project.in_review(f"f{number}", {f"f{number}.py": "x\n"})
    terminal = world.terminal("woodlot", project.root)
    terminal.shows("+1 -0", times=10)
    time.sleep(2)
    terminal.record(written := world.root / "written")
    time.sleep(20)
    print(f"an idle dashboard wrote {written.stat().st_size} bytes in 20 s")


if __name__ == "__main__":
    for files, size in [(1, (80, 24)), (200, (80, 24)), (200, (200, 50))]:
        with scratch_world() as world:
            review(world, files, size)
    with scratch_world() as world:
        idle(world)
