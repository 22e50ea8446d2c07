"""A plan's first line: what it was made from and for, and the groups that a worker must make."""

from collections.abc import Iterable, Mapping
from typing import Any, NamedTuple, get_args

from cosmos_shaper.model.specs import DagSpec, Deployment, Group, LayerSpec, Rendering

VERSION = 2
MAGIC = b'{"cosmos_shaper_plan":'
# What a plan may name under "requires", beyond its format. A reader refuses a plan that needs more.
BATCHES = "batches"
LINKED_DAGS = "dags"
FEATURES = frozenset({BATCHES, LINKED_DAGS})


class Header(NamedTuple):
    requires: tuple[str, ...]
    deployment: Deployment
    input_kind: str  # "manifest", "ls", or "files" for one ls file a layer
    project: str | None
    layers: tuple[LayerSpec, ...]  # each with its `after`, and after those layers
    added_groups: Mapping[str, Group]  # the top-level groups that follow the layers'; with linked DAGs, all
    barriers: tuple[tuple[str, str], ...]
    # These three serve only to tell whether the plan is current, and how to renew it.
    flags: Mapping[str, Any]
    passes: Mapping[str, Any]
    selectors: str  # a digest of the manifest's
    dags: tuple[DagSpec, ...] = ()
    dag_layers: Mapping[str, tuple[str, ...]] = {}  # by DAG, the layers that it has tasks of

    @property
    def groups(self) -> dict[str, Group]:
        if self.dags:
            return dict(self.added_groups)
        return {**{layer.name: Group(layer.after or ()) for layer in self.layers}, **self.added_groups}

    def to_json(self) -> dict[str, Any]:
        return {
            "cosmos_shaper_plan": VERSION,
            **self._asdict(),
            "deployment": self.deployment._asdict(),
            "layers": [{**layer._asdict(), "rendering": layer.rendering._asdict()} for layer in self.layers],
            "added_groups": {name: group._asdict() for name, group in self.added_groups.items()},
            "dags": [dag._asdict() for dag in self.dags],
        }

    @classmethod
    def from_json(cls, fields: Mapping[str, Any]) -> "Header":
        header = cls(
            tuple(fields["requires"]),
            Deployment(tuple(fields["deployment"]["airflow"]), tuple(fields["deployment"]["cosmos"])),
            fields["input_kind"],
            fields["project"],
            tuple(map(_layer_from, fields["layers"])),
            {name: Group(tuple(group["after"]), group["tooltip"]) for name, group in fields["added_groups"].items()},
            tuple((first, second) for first, second in fields["barriers"]),
            dict(fields["flags"]),
            dict(fields["passes"]),
            fields["selectors"],
            tuple(map(_dag_from, fields.get("dags", ()))),
            {dag: tuple(layers) for dag, layers in fields.get("dag_layers", {}).items()},
        )
        if not (header._has_sound_values() and header._has_sound_groups()):
            raise ValueError("a field has a value that no writer gives it")
        return header

    def _has_sound_values(self) -> bool:
        texts = [self.project or "", self.selectors, *self.requires]
        for layer in self.layers:
            texts += [layer.name, *layer.select, *layer.exclude, layer.selector or ""]
        for dag in self.dags:
            texts += [dag.id, dag.schedule or "", *dag.select, *dag.exclude, *dag.no_wait, dag.timezone or ""]
        return (
            self.input_kind in ("manifest", "ls", "files")
            and _all_are(str, texts)
            and self.dag_layers.keys() == {dag.id for dag in self.dags}
            and _all_are(int, (*self.deployment.airflow, *self.deployment.cosmos))
            and all(_fits(layer.rendering) for layer in self.layers)
            and all(value is True or _all_are(str, value) for value in self.flags.values())
        )

    def _has_sound_groups(self) -> bool:
        place: dict[str, int] = {}
        for name, group in self.groups.items():
            if not place.keys() >= set(group.after):
                return False
            place[name] = len(place)
        are_distinct = bool(self.dags) or len(place) == len(self.layers) + len(self.added_groups)
        return bool(self.layers) and are_distinct and all(place[first] < place[then] for first, then in self.barriers)


def _layer_from(fields: Mapping[str, Any]) -> LayerSpec:
    return LayerSpec(
        fields["name"],
        tuple(fields["select"]),
        tuple(fields["exclude"]),
        fields["selector"],
        tuple(fields["after"]),
        Rendering(**fields["rendering"]),
        fields.get("batch_size"),
    )


def _dag_from(fields: Mapping[str, Any]) -> DagSpec:
    select, exclude, no_wait = (tuple(fields[key]) for key in ("select", "exclude", "no_wait"))
    return DagSpec(fields["id"], fields["schedule"], select, exclude, no_wait, fields["timezone"])


def _all_are(kind: type, values: Iterable[object]) -> bool:
    return all(type(value) is kind for value in values)


def _fits(rendering: Rendering) -> bool:
    kinds = Rendering.__annotations__.values()
    return all(value in (get_args(kind) or (True, False)) for value, kind in zip(rendering, kinds, strict=True))
