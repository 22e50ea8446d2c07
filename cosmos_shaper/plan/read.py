"""What an opened plan offers, whatever its format: all of it for a full parse, or a few lines for a worker."""

from abc import ABC, abstractmethod
from functools import cached_property
from typing import TYPE_CHECKING, NamedTuple

from cosmos_shaper.plan.file import PlanFile, decoded
from cosmos_shaper.plan.header import Header

if TYPE_CHECKING:
    from cosmos_shaper.model.graph import DbtGraph
    from cosmos_shaper.model.shape import Shape


class Entry(NamedTuple):
    """One node of one layer. Its fields stay JSON text, because Cosmos is the one to decode them."""

    id_json: bytes
    record_json: bytes

    @property
    def id(self) -> str:
        return decoded(self.id_json, str)


class Plan(ABC):
    def __init__(self, file: PlanFile, header: Header) -> None:
        self.file, self.path, self.header = file, file.path, header

    @cached_property
    def entries(self) -> dict[str, list[Entry]]:
        """Each layer's nodes in order of id, once the whole file has passed its check."""
        return self._read_entries()

    @abstractmethod
    def around(self, layer: str, name: str) -> list[Entry]:
        """The nodes of one name, with those that Cosmos must see to give them their usual arguments."""

    @abstractmethod
    def shape(self) -> "Shape":
        """The DAG that it states."""

    @abstractmethod
    def is_made_from(self, graph: "DbtGraph", layer: str = "") -> bool | None:
        """Whether this is dbt's output as it was then: all of it, or one layer's file. None if it cannot tell."""

    def has_record(self, entry: Entry, record_json: bytes) -> bool:
        """Whether the entry says the same as a record that was written today."""
        return entry.record_json == record_json

    def release(self) -> None:
        """A loaded DAG keeps its plan, but need not keep the plan's lines."""
        for name in ("entries", "_lines"):
            vars(self).pop(name, None)

    @abstractmethod
    def _read_entries(self) -> dict[str, list[Entry]]: ...
