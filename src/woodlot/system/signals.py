"""Being told to end."""

import signal


def interrupt_on_termination() -> None:
    """Treat `kill` and a closed terminal like Ctrl-C, so that the same clean-up runs."""
    for number in _ENDINGS:
        if signal.getsignal(number) is not signal.SIG_IGN:  # nohup
            signal.signal(number, _interrupt)


def _interrupt(_number: int, _frame: object) -> None:
    # A closing terminal sends more than one signal, and the later ones must not cut the clean-up short.
    for number in _ENDINGS:
        signal.signal(number, lambda *_: None)
    raise KeyboardInterrupt


_ENDINGS = (signal.SIGTERM, signal.SIGHUP)
