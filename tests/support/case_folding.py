"""A folder on a volume that ignores case."""

import os
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest

from support.waiting import until

_SERVER = Path(__file__).with_name("case_folding_server.py")


@contextmanager
def folder_that_ignores_case(parent):
    """Yield a new folder in `parent` in which case is ignored. If none can be had, skip the test."""
    folder = parent / "volume"
    folder.mkdir()
    if (parent / "VOLUME").exists():  # as on a Mac
        yield folder
        return

    store = parent / "volume-store"
    store.mkdir()
    with subprocess.Popen(
        ["/usr/bin/python3", _SERVER, store, folder], stderr=subprocess.PIPE, text=True
    ) as server:
        try:
            until(lambda: os.path.ismount(folder) or server.poll() is not None)
            if server.returncode is not None:
                reason = f"FUSE and python3-fusepy are needed: {server.stderr.read()[-300:]}"
                assert not os.environ.get("WOODLOT_TEST_EVERYTHING"), reason
                pytest.skip(reason)
            yield folder
        finally:
            server.terminate()  # it unmounts as it ends
