"""The Python side of Bench::Training#inputs."""


def groups(inputs, kind):
    """The layers or the batches, each a list of arrays."""
    found = {}
    for name, array in inputs.items():
        prefix, group, place = name.split("/")
        if prefix == kind:
            found.setdefault(int(group), {})[int(place)] = array
    return [[members[place] for place in sorted(members)] for _, members in sorted(found.items())]
