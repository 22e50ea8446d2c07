"""`needed_dags`: of a file's many DAGs, a worker makes only its own."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, MappingView
from functools import partial
from itertools import groupby
from typing import Any, TypeVar

from cosmos_shaper.model.naming import is_counted
from cosmos_shaper.runtime.worker import current_target, running_frames

_Item = TypeVar("_Item")
_READY_MADE = (list, tuple, set, frozenset, dict, range, str, MappingView)  # reading these twice changes nothing
_OUR_MODULES = (__name__, "cosmos_shaper.runtime.linked.planned_dags", "cosmos_shaper.runtime.worker")
_UNKNOWN = object()
_GROUP_OF_ROWS = type(next(groupby([0]))[1])


def needed_dags(items: Iterable[_Item], key: Callable[[_Item], str | None] | None = None) -> Iterator[_Item]:
    """Yield every item, but on a worker only the one whose DAG is being run. When in doubt, yield every item.

    :param items: one for each DAG that the file makes.
    :param key: gives an item's DAG id, or None if it makes no DAG. Without it, an item is its id, or has a `dag_id`
        key or attribute. An item for which it raises is yielded.
    """
    target = current_target()
    wanted = None if target is None or is_counted(target.task_id) else target.dag_id
    if wanted and _is_in_an_imported_module():
        logging.getLogger(__name__).info("needed_dags yields every item, because another file imports this one.")
        wanted = None
    if wanted and _may_be_counted():
        logging.getLogger(__name__).info("needed_dags yields every item, because the file may count or zip them.")
        wanted = None
    if key and wanted is None:
        return iter(items)
    dag_id_of = partial(_dag_id_by, key) if key else _dag_id_of
    if isinstance(items, _READY_MADE) and wanted not in list(map(dag_id_of, items)):
        if wanted:
            logging.getLogger(__name__).info("No item has the id %s, so needed_dags yields all.", wanted)
        return iter(items)
    return _one_by_one(items, dag_id_of, wanted)


def _is_in_an_imported_module() -> bool:
    """The importer may read what any round has left behind."""
    running = (frame for frame in running_frames() if frame.f_code.co_name == "<module>")
    return sum(frame.f_globals.get("__name__") != "__main__" for frame in running) > 1


def _may_be_counted() -> bool:
    """As in `enumerate(needed_dags(...))`, where a worker's one item would be the first."""
    from cosmos_shaper.runtime.counted_items import may_be_counted

    caller = next(frame for frame in running_frames() if frame.f_globals.get("__name__") not in _OUR_MODULES)
    top_level = next((frame for frame in running_frames() if frame.f_code.co_name == "<module>"), None)
    return may_be_counted(caller, top_level)


def _dag_id_by(key: Callable[[_Item], str | None], item: _Item) -> object:
    """The loop may skip or mend an item that its key cannot read, or take settings from it."""
    try:
        return key(item)
    except Exception:
        logging.getLogger(__name__).debug("The key of needed_dags has raised.", exc_info=True)
        return _UNKNOWN


def _one_by_one(items: Iterable[_Item], dag_id_of: Callable[[_Item], object], wanted: str | None) -> Iterator[_Item]:
    """An item may last only until the next is taken, as one of `groupby` does, so none is taken early."""
    is_found = isinstance(items, _READY_MADE)
    skipped: list[Callable[[], Any]] = []
    for item in items:
        dag_id = dag_id_of(item)  # also on the scheduler, so that a missing key shows before a run
        if wanted is None or dag_id == wanted:
            is_found, skipped = True, []
            yield item
        elif dag_id is _UNKNOWN:  # no item may have the id, and then all must have come in their order
            earlier, skipped = [*skipped, _kept(item)], []
            yield from (restore() for restore in earlier)
        elif not is_found:
            skipped.append(_kept(item))
    if skipped:
        logging.getLogger(__name__).info("No item has the id %s, so needed_dags yields all that it skipped.", wanted)
        for restore in skipped:
            yield restore()


def _kept(item: Any) -> Callable[[], Any]:
    """Gives the item later as it is now, though its generator goes on to use up its rows or refill its dict."""
    if type(item) is tuple:
        members = list(map(_kept, item))
        return lambda: tuple(restore() for restore in members)
    if type(item) is _GROUP_OF_ROWS:
        return list(item).__iter__
    if type(item) in (dict, list, set):
        copy = item.copy()
        return lambda: item if item == copy else copy
    return lambda: item


def _dag_id_of(item: object) -> str:
    found = item.get("dag_id") if isinstance(item, Mapping) else getattr(item, "dag_id", item)
    if not isinstance(found, str):
        raise TypeError(f"needed_dags cannot tell the DAG id of a {type(item).__name__}. Pass key=, which returns it.")
    return found
