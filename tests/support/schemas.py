"""Comparing two JSON Schema documents, for what a program written against the older would miss."""


def breaks(old, new):
    """Each command or key that is gone, has another type, or is no longer always there."""
    commands = [name for name in old["$defs"] if name[0].islower()]
    for name in commands:
        if name not in new["$defs"]:
            yield f"{name} is gone"
        else:
            yield from _breaks(
                name, _forms(old["$defs"][name], old), _forms(new["$defs"][name], new), old, new
            )


def _forms(schema, document):
    if "$ref" in schema:
        return _forms(document["$defs"][schema["$ref"].rpartition("/")[2]], document)
    return (
        [form for part in schema["anyOf"] for form in _forms(part, document)]
        if "anyOf" in schema
        else [schema]
    )


def _type(form):
    return form.get("type") or ("string" if "enum" in form else "any")


def _breaks(path, old_forms, new_forms, old, new):
    was, now = (list(map(_type, sorted(forms, key=_type))) for forms in (old_forms, new_forms))
    if was != now:
        yield f"{path} was {' or '.join(was)}, and is {' or '.join(now)}"
        return
    for before, after in zip(sorted(old_forms, key=_type), sorted(new_forms, key=_type), strict=True):
        inner_before, inner_after = _inside(before), _inside(after)
        for key, schema in inner_before.items():
            if key not in inner_after:
                yield f"{path}.{key} is gone"
            else:
                yield from _breaks(
                    f"{path}.{key}", _forms(schema, old), _forms(inner_after[key], new), old, new
                )
        for key in set(before.get("required", ())).intersection(inner_after) - set(after.get("required", ())):
            yield f"{path}.{key} may now be absent"


def _inside(form):
    members = {"[]": form.get("items"), "*": form.get("additionalProperties")}
    return form.get("properties", {}) | {key: schema for key, schema in members.items() if schema}
