"""Finding a shell command's exit code in what a client tells the hook. Each client puts it in another place."""

from woodlot.hook.dialects import Event, text


def exit_code(event: Event) -> int | None:
    """Return the exit code of the command that has just ended, or None if its client did not say."""
    response, result, error = event.results
    details = response if isinstance(response, dict) else {}
    if event.client == "claude":
        return _claudes_exit_code(event, details, error)
    if event.client == "gemini":
        if event.input.get("is_background") or details.get("error"):
            return _number_after("\nExit Code: ", text(details, "llmContent"))
        return _number_after("\nExit Code: ", text(details, "llmContent")) or 0  # it mentions only a failure
    if event.client == "copilot" and isinstance(result, dict):
        return _number_after("exit code ", text(result, "text_result_for_llm")[-100:])
    return event.exit_code


def _claudes_exit_code(event: Event, details: dict[str, object], error: object) -> int | None:
    if isinstance(error, str):
        return _number_after("Exit code ", error.partition("\n")[0])
    is_unfinished = event.tool != "Bash" or details.get("interrupted") or details.get("backgroundTaskId")
    # It takes some exit codes for answers, such as grep's 1, and then gives only their meaning.
    if is_unfinished or details.get("returnCodeInterpretation"):
        return None
    return 0


def _number_after(label: str, output: str) -> int | None:
    """Return the number that follows the last `label` in some output, or None."""
    _, found, rest = output.rpartition(label)
    digits = rest[: len(rest) - len(rest.lstrip("0123456789"))]
    return int(digits[:4]) if found and digits else None
