"""Comparing two JSON Schema documents, for what a program written against the older would miss."""


def breaking_changes(old, new):
    """Yield a line for each command or key that is gone, has another type, or is no longer always there."""
    commands = [name for name in old["$defs"] if name[0].islower()]
    for name in commands:
        if name in new["$defs"]:
            yield from _compare(name, old["$defs"][name], new["$defs"][name], old, new)
        else:
            yield f"{name} is gone"


def _compare(path, old_schema, new_schema, old_document, new_document):
    """Yield the breaking changes of the value at `path`, and of everything inside it."""
    old_forms = _alternatives(old_schema, old_document)
    new_forms = _alternatives(new_schema, new_document)
    old_types = sorted(set(map(_type, old_forms)))
    new_types = sorted(set(map(_type, new_forms)))
    if old_types != new_types:
        yield f"{path} was {' or '.join(old_types)}, and is {' or '.join(new_types)}"
        return

    # A new flag may add a form of the same type, so each old form is compared with the new one that is most like it.
    for old_form in old_forms:
        candidates = [form for form in new_forms if _type(form) == _type(old_form)]
        changes = [
            list(_compare_forms(path, old_form, form, old_document, new_document)) for form in candidates
        ]
        yield from min(changes, key=len)


def _compare_forms(path, old_form, new_form, old_document, new_document):
    """Yield the breaking changes between two forms of one type."""
    new_members = _members(new_form)
    for key, old_member in _members(old_form).items():
        if key in new_members:
            yield from _compare(f"{path}.{key}", old_member, new_members[key], old_document, new_document)
        else:
            yield f"{path}.{key} is gone"

    for key in old_form.get("required", ()):
        if key in new_members and key not in new_form.get("required", ()):
            yield f"{path}.{key} may now be absent"


def _alternatives(schema, document):
    """Return the forms that a schema allows, with each reference and `anyOf` resolved."""
    if "$ref" in schema:
        name = schema["$ref"].rpartition("/")[2]
        return _alternatives(document["$defs"][name], document)
    if "anyOf" in schema:
        return [form for part in schema["anyOf"] for form in _alternatives(part, document)]
    return [schema]


def _type(form):
    if form.get("type"):
        return form["type"]
    return "string" if "enum" in form else "any"


def _members(form):
    """Return the schemas inside a form by key. An array's items have the key "[]", and a map's values "*"."""
    members = dict(form.get("properties", {}))
    if form.get("items"):
        members["[]"] = form["items"]
    if form.get("additionalProperties"):
        members["*"] = form["additionalProperties"]
    return members
