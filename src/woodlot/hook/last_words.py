"""What an agent said last, for a client whose hook is not told."""

import json
import os
import time

_WINDOW = 400_000  # bytes
_PATIENCE = 40  # looks; the client writes its transcript a moment late


def last_words(transcript: str, message_mark: str, stop_mark: str) -> dict[str, object]:
    """The `data` of the last row with `message_mark`, once a row with `stop_mark` has ended the file."""
    try:
        for _ in range(_PATIENCE):
            with open(transcript, "rb") as file:
                file.seek(max(0, file.seek(0, os.SEEK_END) - _WINDOW))
                rows = file.readlines()
            if rows and stop_mark.encode() in rows[-1]:
                break
            time.sleep(0.05)
        return dict(json.loads([row for row in rows if message_mark.encode() in row][-1])["data"])
    except (OSError, ValueError, LookupError):
        return {}
