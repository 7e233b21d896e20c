"""Writes docs/schemas.json from the types, unless that would break a program written against the present one."""

import json
import subprocess
import sys
from pathlib import Path

CHECKOUT = Path(__file__).parents[1]
sys.path.append(str(CHECKOUT / "tests"))

from support.schemas import breaks  # noqa: E402

file = CHECKOUT / "docs" / "schemas.json"
text = subprocess.check_output([sys.executable, "-m", "woodlot", "schema"], text=True)
if file.exists() and (broken := list(breaks(json.loads(file.read_text()), json.loads(text)))):
    sys.exit("\n".join(broken))
file.write_text(text)
