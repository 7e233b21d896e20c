"""Following a script's control flow, and collecting the effects of every command that it could run."""

from woodlot.hook.shell.arguments import Arguments
from woodlot.hook.shell.effects import TOO_LONG, UNKNOWN, WRITE, Effect
from woodlot.hook.shell.programs import run_program, set_positional
from woodlot.hook.shell.state import Findings, State, TooLong
from woodlot.hook.shell.syntax import HEREDOC, Step, parse, pipelines, text
from woodlot.hook.shell.words import BREAK, Expander

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from tree_sitter import Node

_LOOP_TURNS = 12
_WRITING = (">", ">>", ">|", "&>", "&>>", ">&")
_PREFIXES = ("builtin", "command", "time", "noglob", "nocorrect")  # after which `cd` is still the shell's own
_UNKNOWN_WORD = "${__unknown}"


def effects_of(
    script: str, cwd: str, variables: dict[str, str], worktree_of: "Callable[[str], str | None]"
) -> list[Effect]:
    findings = Findings(worktree_of)
    try:
        run_script(script, State(findings, cwd, variables))
    except (RecursionError, TooLong):
        findings.effects.append(Effect(TOO_LONG, "", ""))
    return findings.effects


def run_script(script: str, state: State) -> str:
    """Like every function here that runs something, this returns what it prints."""
    state.findings.spend(len(script) // 1000)
    return _sequence(parse(script.replace(UNKNOWN, _UNKNOWN_WORD), state.findings.heredocs), UNKNOWN, state)


def _sequence(nodes: "list[Node]", stdin: str, state: State) -> str:
    printed = []
    for node, following in zip(nodes, [*nodes[1:], None], strict=False):
        if node.is_named and node.type != "comment" and not state.ended:
            in_background = following is not None and following.type == "&"
            printed.append(_chain(node, stdin, state.fork() if in_background else state))
    return "\n".join(filter(None, printed))


def _chain(statement: "Node", stdin: str, state: State) -> str:
    printed = ""
    for position, pipeline in enumerate(pipelines(statement)):
        if position and pipeline[0].operator == "||":
            _pipeline(pipeline, stdin, otherwise := state.fork())
            state.join([state, otherwise])
        else:
            printed = _pipeline(pipeline, stdin, state)
            state.ended &= position == 0  # `test -f x && exit` may not exit
    return printed


def _pipeline(steps: list[Step], stdin: str, state: State) -> str:
    for step in steps:
        stdin = _step(step, stdin, state if len(steps) == 1 else state.fork())
    return stdin


def _step(step: Step, stdin: str, state: State) -> str:
    state.findings.spend()
    node, strays = step.node, []
    own = node.children_by_field_name("redirect") if node and node.type == "command" else []
    for redirect in own + step.redirects:
        # The grammar takes the words after a redirection for further destinations.
        target, *rest = (
            redirect.children_by_field_name("destination") or redirect.named_children[-1:] or [redirect]
        )
        if text(target) == "!" and rest:  # zsh's `>! FILE`
            target, *rest = rest
        strays += rest
        stdin = _redirect(redirect, target, state) or stdin
    if node is None:
        return ""
    if node.type == "command":
        return _command(node, strays, stdin, state)
    return _compound(node, stdin, state)


def _redirect(redirect: "Node", target: "Node", state: State) -> str | None:
    """Returns the new standard input, if this redirects it."""
    operator = next((child.type for child in redirect.children if not child.is_named), "")
    if operator == "<<<":
        return _expander(state).value(target)
    if operator == "<" and target.type == "process_substitution":
        return _substitute(target, state)
    for word in _expander(state).fields([target]):
        if operator == "<":
            return _heredoc(word.removeprefix(HEREDOC), state)
        if operator in _WRITING and not (operator == ">&" and (word.isdecimal() or word == "-")):
            state.note_path(WRITE, word.removeprefix("!"))
    return None


def _heredoc(index: str, state: State) -> str:
    if not index.isdecimal() or int(index[:9]) >= len(state.findings.heredocs):
        return UNKNOWN
    body, expanded = state.findings.heredocs[int(index[:9])]
    if not expanded or not {"$", "`"}.intersection(body):
        return body
    quoted = body.replace('\\"', '"').replace('"', '\\"')
    assignment = parse(f'body="{quoted}"', state.findings.heredocs)
    value = assignment[0].child_by_field_name("value") if assignment else None
    return _expander(state).value(value) if value else UNKNOWN


def _command(node: "Node", strays: "list[Node]", stdin: str, state: State) -> str:
    expander = _expander(state)
    words = expander.fields(
        [*node.children_by_field_name("name"), *node.children_by_field_name("argument"), *strays]
    )
    own = state.fork()  # variables that are set before the command's name are its alone
    for child in node.named_children:
        if child.type == "variable_assignment":
            _assign(child, own)
        elif child.type == "subshell":  # `time (...)`
            _compound(child, stdin, state)
    while "".join(words[:1]) in _PREFIXES and words[1:2] in (["cd"], ["pushd"], ["{"]):
        words = words[2:] if words[1] == "{" else words[1:]
    if not words:
        return ""
    name, *args = words
    if name in state.functions:
        outer = {key: state.variable(key) for key in "123456789@"}
        set_positional(args, state)
        printed = _chain(state.functions[name], stdin, state)
        state.variables, state.ended = state.variables | outer, False
        return printed
    if name == "eval":
        return run_script(" ".join(args), state)
    return "" if _builtin(name, args, stdin, state) else run_program(words, stdin, own, run_script)


def _builtin(name: str, args: list[str], stdin: str, state: State) -> bool:
    """The commands that change the shell itself. Returns whether this was one."""
    operands = Arguments(args, "-d -n -p -t -u" * (name == "read")).operands
    if name in ("cd", "chdir"):
        folder = operands[0] if operands else state.variable("HOME")
        state.change_folder(state.variable("OLDPWD") if folder == "-" else folder)
    elif name == "pushd":
        state.folder_stack.append(state.cwd)
        state.change_folder(operands[0] if operands and operands[0][:1] != "+" else UNKNOWN)
    elif name == "popd":
        state.change_folder(state.folder_stack.pop() if state.folder_stack else UNKNOWN)
    elif name in ("read", "mapfile", "readarray"):
        line = stdin.partition("\n")[0] if name == "read" and len(operands) == 1 else UNKNOWN
        state.variables |= dict.fromkeys(operands, line)
    elif name in ("shift", "set") and (name == "shift" or "--" in args):
        set_positional([UNKNOWN] * 9, state)
    elif name in ("exit", "return", "break", "continue"):
        state.ended = True
    else:
        return False
    return True


def _compound(node: "Node", stdin: str, state: State) -> str:
    match node.type:
        case "variable_assignment":
            _assign(node, state)
        case "unset_command":
            state.variables |= dict.fromkeys(map(text, node.named_children), "")
        case "function_definition":
            name, body = node.child_by_field_name("name"), node.child_by_field_name("body")
            if name and body:
                state.functions[text(name)] = body
        case "subshell":
            return _sequence(node.children, stdin, state.fork())
        case "command_substitution" | "process_substitution":
            return _substitute(node, state)
        case "if_statement" | "case_statement":
            _branches(node, stdin, state)
        case "for_statement" | "while_statement" | "c_style_for_statement":
            _loop(node, stdin, state)
        case _:  # a group, a declaration, a test: whatever commands it holds run in this shell
            return _sequence(node.children, stdin, state)
    return ""


def _branches(node: "Node", stdin: str, state: State) -> None:
    clauses = [child for child in node.children if child.type in ("elif_clause", "else_clause", "case_item")]
    rest = [child for child in node.children if child not in clauses]
    then = next((at for at, child in enumerate(rest) if child.type == "then"), len(rest))
    _sequence(rest[:then], stdin, state)
    bodies = [rest[then:], *(clause.children for clause in clauses)]
    if node.type == "if_statement" and not any(clause.type == "else_clause" for clause in clauses):
        bodies.append([])  # none may run
    outcomes = [state.fork() for _ in bodies]
    for body, outcome in zip(bodies, outcomes, strict=True):
        _sequence(body, stdin, outcome)
    state.join(outcomes)


def _loop(node: "Node", stdin: str, state: State) -> None:
    variable = node.child_by_field_name("variable")
    if variable:
        listed = node.children_by_field_name("value")
        turns = _expander(state).fields(listed) if listed else state.variable("@").split(BREAK)
    else:
        turns = stdin.split("\n")  # for `while read`
    for turn in turns[:_LOOP_TURNS]:
        if variable:
            state.variables[text(variable)] = turn
        parts = [*node.children_by_field_name("condition"), *node.children_by_field_name("body")]
        _sequence(parts, stdin if variable else turn, state)
        state.ended = False


def _assign(node: "Node", state: State) -> None:
    name, value = node.child_by_field_name("name"), node.child_by_field_name("value")
    given = _expander(state).value(value) if value else ""
    if name:
        appending = any(child.type == "+=" for child in node.children)
        state.variables[text(name)] = UNKNOWN if appending else given


def _substitute(node: "Node", state: State) -> str:
    return _sequence(node.children, UNKNOWN, state.fork()) or UNKNOWN


def _expander(state: State) -> Expander:
    return Expander(state, lambda node: _substitute(node, state))
