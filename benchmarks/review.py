"""The review screen on a diff of 20,000 lines, in tmux; and what an idle dashboard writes."""

import statistics
import time

from common import scratch_world


def until_shown(terminal, text, began):
    while text not in terminal.screen():
        assert time.perf_counter() - began < 30, terminal.screen()
        time.sleep(0.01)
    return time.perf_counter() - began


def large_change(world, files):
    """Every other line of 20,000 is replaced, so that each has words to mark."""
    project, lines = world.project(f"of{files}"), range(20_000 // files)
    line = "value_{0}_{1} = compute({1}, mode='{2}', retries=3)  # as in the plan\n".format
    project.commit({f"src/m{at:03}.py": "".join(line(at, n, "old") for n in lines) for at in range(files)})
    changed = {
        f"src/m{at:03}.py": "".join(line(at, n, "old" if n % 2 else "new") for n in lines)
        for at in range(files)
    }
    project.in_review(f"large{files}", changed)
    return project


def review(world, files, size):
    project, opens, pages, rows = large_change(world, files), [], [], []
    for _ in range(7):
        began, terminal = (
            time.perf_counter(),
            world.terminal(f"woodlot review large{files}", project.root, size),
        )
        opens.append(until_shown(terminal, "value_0_0 ", began))
        for key, shown in [("G", f"value_{files - 1}_{20_000 // files - 1} "), ("g", "Message")] * 2:
            began = time.perf_counter()
            terminal.press(key)
            pages.append(until_shown(terminal, shown, began))
        began = time.perf_counter()
        terminal.press(*"j" * 300, "?")
        rows.append(until_shown(terminal, "Next hunk", began) / 300)
        terminal.press("C-q")
        terminal.shows("[exit 0]")
    opened, page, row = (statistics.median(times) * 1000 for times in (opens, pages, rows))
    print(
        f"{files:3} files, {size[0]} columns: opens {opened:.0f} ms, a screenful {page:.0f} ms, a row {row:.1f} ms"
    )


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
