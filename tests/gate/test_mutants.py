"""The mutants run only weekly, so this notices sooner when a change has left one behind."""

import runpy

from support.world import CHECKOUT


def test_each_mutant_quotes_one_place_in_the_source():
    script = runpy.run_path(str(CHECKOUT / "scripts/mutants.py"))
    counts = {
        fault: (script["OPERATIONS"] / file).read_text().count(old)
        for fault, file, old, *_ in script["MUTANTS"]
    }
    assert len(counts) > 20
    assert [fault for fault, count in counts.items() if count != 1] == []
