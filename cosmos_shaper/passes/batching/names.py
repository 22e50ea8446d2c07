"""A batch's name, from its folders. It leaves out the models' names, so that a new model does not change it."""

from collections import Counter
from collections.abc import Sequence
from os.path import commonprefix

from cosmos_shaper.passes.cutting.runs import Key

Folders = tuple[str, ...]  # a package, and the folders in it


def shared_folders(keys: Sequence[Key]) -> Folders:
    """The folder that holds nearly all of a layer, as models/silver does beside a few seeds."""
    paths = [_folders(key) for key in keys]
    root: Folders = ()
    while below := Counter(path[: len(root) + 1] for path in paths if path[: len(root)] == root and path != root):
        folder, count = max(below.items(), key=lambda item: item[1])
        if count <= 0.9 * len(paths):
            break
        root = folder
    return root


def batch_name(keys: Sequence[Key], root: Folders, is_late: bool) -> str:
    """`crm` for one folder, `crm_to_web` for several, and the layer's own folder for its loose files or all of it."""
    paths = {_folders(key) for key in keys}
    inside = sorted(path[len(root) :] for path in paths if path[: len(root)] == root)
    paths_below = inside or sorted(path[len(commonprefix([path, root])) :] for path in paths)
    shared = tuple(commonprefix(paths_below))
    branches = sorted({path[len(shared)] for path in paths_below if len(path) > len(shared)})
    words = [word for word in shared if word != "models"]
    if len(branches) > 1:
        words += [branches[0], "to", branches[-1]]
    name = "_".join(words or branches or root[-1:] or ["models"])
    return f"late_{name}" if is_late else name


def _folders(key: Key) -> Folders:
    return key[: key.index("")]
