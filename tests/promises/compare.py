"""What a program that was written against one surface would miss in another."""

from tests.promises.surface import merged


def broken_promises(promised, present):
    """One line for each name that is lost or newly required. Both are one part of a surface, such as its routes."""

    def compare(old, new, path, seen):
        # A model that holds itself is compared once.
        shapes = (old.get("$shapes"), new.get("$shapes"))
        if all(shapes) and shapes in seen:
            return
        old, new = _with_shapes(old, promised), _with_shapes(new, present)
        any_value = not any(name.startswith("= ") for name in new)
        for name in old:
            if name.startswith("$") or (name.startswith("= ") and any_value and ("(string)" in new or "value" in new)):
                continue
            if name in new:
                yield from compare(old[name], new[name], [*path, name], [*seen, shapes])
            else:
                yield f"lost: {' › '.join([*path, name])}"
        # A response that always has a further field asks nothing of the caller.
        if not any(step.startswith("response ") for step in path):
            for name in sorted(set(new.get("$required", ())) - set(old.get("$required", ()))):
                yield f"newly required: {' › '.join([*path, name])}"

    return list(compare(promised, present, [], []))


def _with_shapes(node, part):
    for name in node.get("$shapes", ()):
        node = merged(node, _with_shapes(part[name], part))
    return node
