"""Following a script's control flow, and collecting the effects of every command that it could run.

Nothing is really run. Each `run` function here simulates one piece of syntax: it records that piece's effects
in the `State`, and returns what the piece would print.
"""

from woodlot.hook.shell.arguments import Arguments, word_at
from woodlot.hook.shell.effects import TOO_LONG, UNKNOWN, WRITE, Effect
from woodlot.hook.shell.programs import run_program, set_positional
from woodlot.hook.shell.state import Findings, State, TooLong
from woodlot.hook.shell.syntax import HEREDOC, Step, parse, pipelines, text
from woodlot.hook.shell.words import BREAK, Expander

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable

    from tree_sitter import Node

_MAX_ITERATIONS = 12
_WRITING_OPERATORS = (">", ">>", ">|", "&>", "&>>", ">&")
_PREFIXES = ("builtin", "command", "time", "noglob", "nocorrect")  # after which `cd` is still the shell's own
_UNKNOWN_WORD = "${__unknown}"  # how UNKNOWN is written in a script that has to be parsed


def effects_of(
    script: str, cwd: str, variables: dict[str, str], worktree_of: "Callable[[str], str | None]"
) -> list[Effect]:
    """Return all that a script could do if it were run in `cwd` with these variables.

    `worktree_of` returns a feature's worktree, given its name. If the script is too long to follow, the last
    effect is TOO_LONG.
    """
    findings = Findings(worktree_of)
    try:
        run_script(script, State(findings, cwd, variables))
    except (RecursionError, TooLong):
        findings.effects.append(Effect(TOO_LONG, "", ""))
    return findings.effects


def run_script(script: str, state: State) -> str:
    """Parse and simulate a script, and return what it would print."""
    state.findings.spend(len(script) // 1000)
    statements = parse(script.replace(UNKNOWN, _UNKNOWN_WORD), state.findings.heredocs)
    return _run_sequence(statements, UNKNOWN, state)


def _run_sequence(nodes: "list[Node]", stdin: str, state: State) -> str:
    """Simulate statements one after another, until one ends the script. Return what they would print."""
    outputs = []
    for node, following in zip(nodes, [*nodes[1:], None], strict=False):
        if node.is_named and node.type != "comment" and not state.ended:
            in_background = following is not None and following.type == "&"
            statement_state = state.fork() if in_background else state
            outputs.append(_run_chain(node, stdin, statement_state))
    return "\n".join(filter(None, outputs))


def _run_chain(statement: "Node", stdin: str, state: State) -> str:
    """Simulate pipelines that are joined by && and ||. Return the output of the last that does not follow a ||."""
    output = ""
    for position, pipeline in enumerate(pipelines(statement)):
        is_first = position == 0
        if not is_first and pipeline[0].operator == "||":
            after_failure = state.fork()
            _run_pipeline(pipeline, stdin, after_failure)
            state.join([state, after_failure])
        else:
            output = _run_pipeline(pipeline, stdin, state)
            if not is_first:
                state.ended = False  # `test -f x && exit` may not exit
    return output


def _run_pipeline(steps: list[Step], stdin: str, state: State) -> str:
    """Simulate commands that are joined by |, and return what the last would print."""
    for step in steps:
        step_state = state if len(steps) == 1 else state.fork()  # in a real pipeline, each is a subshell
        stdin = _run_step(step, stdin, step_state)
    return stdin


def _run_step(step: Step, stdin: str, state: State) -> str:
    """Simulate one command of a pipeline with its redirections, and return what it would print."""
    state.findings.spend()
    node = step.node
    redirects = step.redirects
    if node and node.type == "command":
        redirects = node.children_by_field_name("redirect") + redirects

    extra_arguments = []
    for redirect in redirects:
        target, arguments = _split_redirect(redirect)
        extra_arguments += arguments
        stdin = _apply_redirect(redirect, target, state) or stdin

    if node is None:
        return ""
    if node.type == "command":
        return _run_command(node, extra_arguments, stdin, state)
    return _run_compound(node, stdin, state)


def _split_redirect(redirect: "Node") -> "tuple[Node, list[Node]]":
    """Return a redirection's target, and the command's arguments that follow it."""
    # The grammar takes the words after a redirection for further destinations.
    words = redirect.children_by_field_name("destination") or redirect.named_children[-1:] or [redirect]
    if text(words[0]) == "!" and len(words) > 1:  # zsh's `>! FILE`
        words = words[1:]
    return words[0], words[1:]


def _apply_redirect(redirect: "Node", target: "Node", state: State) -> str | None:
    """Record the file that a redirection writes. If it redirects the input, return the new input instead."""
    operator = next((child.type for child in redirect.children if not child.is_named), "")
    if operator == "<<<":
        return _expander(state).value(target)
    if operator == "<" and target.type == "process_substitution":
        return _run_substitution(target, state)
    for word in _expander(state).fields([target]):
        if operator == "<":
            return _heredoc_text(word.removeprefix(HEREDOC), state)
        names_descriptor = operator == ">&" and (word.isdecimal() or word == "-")
        if operator in _WRITING_OPERATORS and not names_descriptor:
            state.record_path(WRITE, word.removeprefix("!"))
    return None


def _heredoc_text(index: str, state: State) -> str:
    """Return the text of the here-document with this index, as the shell expands it. UNKNOWN if there is none."""
    if not index.isdecimal() or int(index[:9]) >= len(state.findings.heredocs):
        return UNKNOWN
    body, expanded = state.findings.heredocs[int(index[:9])]
    if not expanded or not {"$", "`"}.intersection(body):
        return body

    # A here-document is expanded like a string in double quotes, so it is parsed as one.
    quoted = body.replace('\\"', '"').replace('"', '\\"')
    assignment = parse(f'body="{quoted}"', state.findings.heredocs)
    if not assignment:
        return UNKNOWN
    value = assignment[0].child_by_field_name("value")
    return _expander(state).value(value) if value else UNKNOWN


def _run_command(node: "Node", extra_arguments: "list[Node]", stdin: str, state: State) -> str:
    """Simulate a simple command, which calls a function, a builtin or a program. Return what it would print."""
    word_nodes = [
        *node.children_by_field_name("name"),
        *node.children_by_field_name("argument"),
        *extra_arguments,
    ]
    words = _expander(state).fields(word_nodes)

    program_state = state.fork()  # variables that are set before the command's name are its alone
    for child in node.named_children:
        if child.type == "variable_assignment":
            _assign(child, program_state)
        elif child.type == "subshell":  # `time (...)`
            _run_compound(child, stdin, state)

    while word_at(words, 0) in _PREFIXES and word_at(words, 1) in ("cd", "pushd", "{"):
        words = words[2:] if words[1] == "{" else words[1:]
    if not words:
        return ""

    name, *args = words
    if name in state.functions:
        return _run_function(state.functions[name], args, stdin, state)
    if name == "eval":
        return run_script(" ".join(args), state)
    if _run_builtin(name, args, stdin, state):
        return ""
    return run_program(words, stdin, program_state, run_script)


def _run_function(body: "Node", args: list[str], stdin: str, state: State) -> str:
    """Simulate a call of a shell function, and return what it would print."""
    callers_arguments = {name: state.variable(name) for name in "123456789@"}
    set_positional(args, state)
    output = _run_chain(body, stdin, state)
    state.variables = state.variables | callers_arguments
    state.ended = False  # a `return` ends only the function
    return output


def _run_builtin(name: str, args: list[str], stdin: str, state: State) -> bool:
    """Simulate a command that changes the shell itself, such as `cd`. Return whether `name` is one of those."""
    valued = "-d -n -p -t -u" if name == "read" else ""
    operands = Arguments(args, valued).operands

    if name in ("cd", "chdir"):
        folder = operands[0] if operands else state.variable("HOME")
        if folder == "-":
            folder = state.variable("OLDPWD")
        state.change_folder(folder)
    elif name == "pushd":
        state.folder_stack.append(state.cwd)
        names_folder = operands and not operands[0].startswith("+")
        state.change_folder(operands[0] if names_folder else UNKNOWN)
    elif name == "popd":
        state.change_folder(state.folder_stack.pop() if state.folder_stack else UNKNOWN)
    elif name == "read" and len(operands) == 1:
        state.variables[operands[0]] = stdin.partition("\n")[0]
    elif name in ("read", "mapfile", "readarray"):
        state.variables |= dict.fromkeys(operands, UNKNOWN)
    elif name == "shift" or (name == "set" and "--" in args):
        set_positional([UNKNOWN] * 9, state)
    elif name in ("exit", "return", "break", "continue"):
        state.ended = True
    else:
        return False
    return True


def _run_compound(node: "Node", stdin: str, state: State) -> str:
    """Simulate anything but a simple command, such as an assignment, an `if` or a loop. Return its output."""
    match node.type:
        case "variable_assignment":
            _assign(node, state)
        case "unset_command":
            state.variables |= dict.fromkeys(map(text, node.named_children), "")
        case "function_definition":
            name = node.child_by_field_name("name")
            body = node.child_by_field_name("body")
            if name and body:
                state.functions[text(name)] = body
        case "subshell":
            return _run_sequence(node.children, stdin, state.fork())
        case "command_substitution" | "process_substitution":
            return _run_substitution(node, state)
        case "if_statement" | "case_statement":
            _run_branches(node, stdin, state)
        case "for_statement" | "while_statement" | "c_style_for_statement":
            _run_loop(node, stdin, state)
        case _:  # a group, a declaration, a test: whatever commands it holds run in this shell
            return _run_sequence(node.children, stdin, state)
    return ""


def _run_branches(node: "Node", stdin: str, state: State) -> None:
    """Simulate every branch of an `if` or a `case`, and keep the state that they agree on."""
    clauses = [child for child in node.children if child.type in ("elif_clause", "else_clause", "case_item")]
    head = [child for child in node.children if child not in clauses]
    then_index = next((index for index, child in enumerate(head) if child.type == "then"), len(head))
    condition = head[:then_index]
    _run_sequence(condition, stdin, state)

    bodies = [head[then_index:], *(clause.children for clause in clauses)]
    if node.type == "if_statement" and not any(clause.type == "else_clause" for clause in clauses):
        bodies.append([])  # it may be that no branch runs
    outcomes = [state.fork() for _ in bodies]
    for body, outcome in zip(bodies, outcomes, strict=True):
        _run_sequence(body, stdin, outcome)
    state.join(outcomes)


def _run_loop(node: "Node", stdin: str, state: State) -> None:
    """Simulate the first iterations of a loop: one for each of a `for` loop's values, or for each line of input."""
    variable = node.child_by_field_name("variable")
    value_nodes = node.children_by_field_name("value")
    if not variable:
        items = stdin.split("\n")  # for `while read`
    elif value_nodes:
        items = _expander(state).fields(value_nodes)
    else:
        items = state.variable("@").split(BREAK)

    statements = [*node.children_by_field_name("condition"), *node.children_by_field_name("body")]
    for item in items[:_MAX_ITERATIONS]:
        if variable:
            state.variables[text(variable)] = item
            _run_sequence(statements, stdin, state)
        else:
            _run_sequence(statements, item, state)
        state.ended = False


def _assign(node: "Node", state: State) -> None:
    """Simulate `NAME=VALUE`. After `NAME+=VALUE`, the variable is UNKNOWN."""
    name = node.child_by_field_name("name")
    value_node = node.child_by_field_name("value")
    value = _expander(state).value(value_node) if value_node else ""
    if name:
        appending = any(child.type == "+=" for child in node.children)
        state.variables[text(name)] = UNKNOWN if appending else value


def _run_substitution(node: "Node", state: State) -> str:
    """Simulate `$(...)` or `<(...)` in a subshell, and return what it would print, or UNKNOWN."""
    return _run_sequence(node.children, UNKNOWN, state.fork()) or UNKNOWN


def _expander(state: State) -> Expander:
    """Return an `Expander` that reads this state's variables, and simulates substitutions in it."""
    return Expander(state, lambda node: _run_substitution(node, state))
