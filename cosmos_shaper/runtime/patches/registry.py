"""Every name of Airflow's or Cosmos's that we replace, or on whose inner workings we rely.

Each is used only on its tested versions, and only while `[cosmos_shaper] tuning` is on. What the short cuts save is
measured by `make bench ARGS=patches`; the figures are in docs/benchmarks.md.
"""

from __future__ import annotations  # the probe imports this, in Pythons as old as 3.8

from typing import TYPE_CHECKING

from cosmos_shaper.runtime.patches.patch import Patch

if TYPE_CHECKING:
    from cosmos_shaper.runtime.patches.patch import Tested

TESTED: Tested = {
    "airflow": [((2, 6), (2, 11)), ((3, 0), (3, 3))],
    "cosmos": [((1, 8), (1, 15))],
}
_SLOWER = "The same work, more slowly."
_NO_SLICE = "A worker builds the whole DAG."

# Short cuts while Cosmos renders

COLLECTOR = Patch(
    "gc",
    "disable",
    why="Nearly all that a render makes stays alive, so collecting would only walk it again and again.",
    saves="The garbage collections during a render.",
    otherwise=_SLOWER,
    tested=TESTED,
)
INSPECT = Patch(
    "cosmos.operators.*",
    "inspect",
    why="Each operator asks for the signatures of the same few constructors.",
    saves="Several inspections for each task.",
    otherwise=_SLOWER,
    tested=TESTED,
)
DEPENDENCIES_FILE = Patch(
    "cosmos.operators.*",
    "has_non_empty_dependencies_file",
    why="Each operator looks for the project's packages.yml.",
    saves="File system calls for each task.",
    otherwise=_SLOWER,
    tested=TESTED,
)
SET_ATTRIBUTE = Patch(
    "BaseOperator",
    "__setattr__",
    why="Airflow 3 searches the class for a converter at each assignment.",
    saves="About a hundred searches for each task.",
    otherwise=_SLOWER,
    tested=TESTED,
)
COPY_PARAMS = Patch(
    "BaseOperator's module",
    "copy",
    why="Each level of an operator's class deep-copies the DAG's params, which are mostly none.",
    saves="Several deep copies for each task.",
    otherwise=_SLOWER,
    tested=TESTED,
)
XCOM_SEARCH = Patch(
    "XComArg",
    "apply_upstream_relationship",
    why="Each template field is searched for XComs, even a string or None.",
    saves="A search for each template field of each task.",
    otherwise=_SLOWER,
    tested=TESTED,
)
DAG_HASH = Patch(
    "DAG",
    "__hash__",
    why="It lists every task id, and is called for each task of each `>>`.",
    saves="Time in proportion to edges times tasks.",
    otherwise=_SLOWER,
    tested=TESTED,
)

# Giving Cosmos its nodes

CONVERTER = Patch(
    "cosmos.converter.DbtToAirflowConverter",
    "__init__",
    why="A group renders in its constructor. We need that step apart, to tune it or to postpone it.",
    saves="Nothing itself; every other patch of Cosmos runs inside it.",
    otherwise="Cosmos's constructor runs as it is.",
    tested=TESTED,
)
DBT_GRAPH = Patch(
    "cosmos.converter",
    "DbtGraph",
    why="Cosmos takes no ready nodes. Our subclasses override its loaders, to read a plan or a shared manifest.",
    saves="Reading a file for each group.",
    otherwise="A drop-in group reads its own input, and a plan's layer a temporary file.",
    tested=TESTED,
)
SELECT_NODES = Patch(
    "cosmos.dbt.graph",
    "select_nodes",
    why="Groups select from one set of nodes, which `_load_manifest_from_file` has read once.",
    saves="Decoding the manifest and building all its nodes, for each group.",
    otherwise="Each group reads the manifest.",
    tested=TESTED,
)
NODE_SELECTOR = Patch(
    "cosmos.dbt.selector",
    "NodeSelector",
    why="A path or a tag is tried on every node; we show it only those that can match.",
    saves="Time in proportion to groups times nodes.",
    otherwise=_SLOWER,
    tested=TESTED,
)
TASK_METADATA = Patch(
    "cosmos.airflow.graph",
    "create_task_metadata",
    why="Cosmos 1.12 to 1.14 call a node converter only for a node that they could render themselves.",
    saves="Nothing itself; batches need it there.",
    otherwise="With those versions, a plan with batches is an import error.",
    tested=TESTED,
)

# Joins

SET_RELATIVES = Patch(
    "DAGNode",
    "_set_relatives",
    why="No public method of ours is called for `task >> ours`. We find this method, and TaskGroup's, on the call "
    "stack, and rely on its calling `update_relative` before it reads `roots` or `leaves`.",
    saves="The direct edges of joins in which our group is not the receiver.",
    otherwise="Those joins get direct edges.",
    tested=TESTED,
)
LABEL_SIDES = Patch(
    "EdgeModifier",
    "roots",
    why="`roots` and `leaves` are the lists that a Label keeps. We add our group, in place of each of its tasks.",
    saves="A join for each leaf of a group before a Label.",
    otherwise="Airflow handles the Label.",
    tested=TESTED,
)
EDGE_IDS = Patch(
    "DAGNode",
    "downstream_task_ids",
    why="This set and `upstream_task_ids` are all that makes an edge, so we fill them directly.",
    saves="Airflow's checks for each edge of a join.",
    otherwise="Edges are made by `set_downstream` and `set_upstream`.",
    tested=TESTED,
)
GROUP_LEAVES = Patch(
    "TaskGroup",
    "get_leaves",
    why="We work out a group's leaves, and its roots, from its tasks' id sets. Airflow 2.6 scans every subgroup.",
    saves="Time in proportion to edges times subgroups.",
    otherwise="The group is asked.",
    tested=TESTED,
)
SETUP_BLOCK = Patch(
    "SetupTeardownContext",
    "active",
    why="An open `with setup >> teardown` block would hold on to a buffer, and wire it when the block ends. "
    "The same goes for the tasks that a slice builds late.",
    saves="The direct edges of joins in such a block.",
    otherwise="Those joins get direct edges.",
    tested=TESTED,
)
GROUP_BLOCK = Patch(
    "TaskGroupContext",
    "active",
    why="On Airflow 2 the end of any group's block clears it, and a slice enters a group where Cosmos does not.",
    saves="Nothing. It is put back as it was, so that `group.add(task)` does what it does in a full parse.",
    otherwise="Airflow 3 works it out from the open blocks.",
    tested=TESTED,
)
VALIDATE = Patch(
    "each DAG that we add to",
    "validate",
    why="Airflow calls it when the file has run. Then a slice is finished, and buffers are checked again.",
    saves="Nothing itself; slices need it.",
    otherwise="Buffers are checked again from their own `prepare_template`, which Airflow calls soon after.",
    tested=TESTED,
)

# Worker slices

BUILD_GRAPH = Patch(
    "cosmos.converter",
    "build_airflow_graph",
    why="We keep the arguments that the converter made, and call it ourselves for each node that is asked for.",
    saves="Building every other task on a worker.",
    otherwise=_NO_SLICE,
    tested=TESTED,
)
GENERATE_NODE = Patch(
    "cosmos.airflow.graph",
    "generate_task_or_group",
    why="It passes over nodes that were not asked for, and hands back those that are already built.",
    saves="Building every other node on a worker.",
    otherwise=_NO_SLICE,
    tested=TESTED,
)
CREATE_TASK = Patch(
    "cosmos.airflow.graph",
    "create_airflow_task",
    why="The same, for a detached test and the AFTER_ALL test.",
    saves="Building those tasks on a worker.",
    otherwise=_NO_SLICE,
    tested=TESTED,
)
WATCHER_PRODUCER = Patch(
    "cosmos.airflow.graph",
    "_add_watcher_producer_task",
    why="WATCHER's producer must be made once, however often the graph is built.",
    saves="Nothing itself; slices under WATCHER need it.",
    otherwise=_NO_SLICE,
    tested=TESTED,
)
CALCULATE_LEAVES = Patch(
    "cosmos.airflow.graph",
    "calculate_leaves",
    why="In a slice, the AFTER_ALL test has no leaves to wait for.",
    saves="Nothing itself; slices need it.",
    otherwise=_NO_SLICE,
    tested=TESTED,
)
NODE_EDGES = Patch(
    "cosmos.airflow.graph",
    "create_airflow_task_dependencies",
    why="A slice has no edges between nodes, because a task with only some of its parents could start early.",
    saves="Nothing itself; slices need it.",
    otherwise=_NO_SLICE,
    tested=TESTED,
)
DETACHED_COUNTER = Patch(
    "cosmos.airflow.graph",
    "_counter",
    why="It numbers the detached tests whose names are too long. Building one node puts it back as it was.",
    saves="Nothing itself; a slice that is completed needs it.",
    otherwise=_NO_SLICE,
    tested=TESTED,
)
PROJECT_HASH = Patch(
    "cosmos.converter.DbtToAirflowConverter",
    "_add_dbt_project_hash_to_dag_docs",
    why="It reads the whole project for the DAG's description, which a worker does not show.",
    saves="Reading every file of the dbt project on a worker.",
    otherwise=_SLOWER,
    tested=TESTED,
)
TASK_DICTS = Patch(
    "DAG",
    "task_dict",
    why="It, `edge_info`, each group's `children` and `used_group_ids`, and the id sets of tasks and groups get "
    "stand-ins, which build what the file asks about. They tell Airflow's own look-ups from the file's by the names "
    "of the functions on the call stack. When the file has run, descriptors on their classes build the whole DAG for "
    "other code that reads one.",
    saves="Building every other task on a worker.",
    otherwise=_NO_SLICE,
    tested=TESTED,
)
SET_UPSTREAM = Patch(
    "DAGNode, EdgeModifier",
    "set_upstream",
    why="Until the file has run, a slice keeps each join for later, because a group's roots and leaves are not known.",
    saves="Nothing itself; slices need it.",
    otherwise=_NO_SLICE,
    tested=TESTED,
)
SET_DOWNSTREAM = Patch(
    "DAGNode, EdgeModifier",
    "set_downstream",
    why="The same, in the other direction.",
    saves="Nothing itself; slices need it.",
    otherwise=_NO_SLICE,
    tested=TESTED,
)
ASSIGNMENT = Patch(
    "BaseOperator, MappedOperator, TaskGroup",
    "__setattr__",
    why="Until the file has run, a new set of edges or members that it assigns builds the whole DAG first.",
    saves="Nothing itself; slices need it.",
    otherwise=_NO_SLICE,
    tested=TESTED,
)
TASK_COUNT = Patch(
    "DAG",
    "task_count",
    why="On Airflow 2 it is a plain number. Until the file has run, reading it builds the whole DAG.",
    saves="Nothing itself; slices on Airflow 2 need it.",
    otherwise=_NO_SLICE,
    tested=TESTED,
)
WRITE_DAG_ROW = Patch(
    "DAG",
    "bulk_write_to_db",
    why="Without dataset aliases, a task on Airflow 2 calls it, and the DAG's row must not be written from a slice.",
    saves="Nothing itself; slices on Airflow 2 need it.",
    otherwise=_NO_SLICE,
    tested=TESTED,
)
PARTIAL_DAG = Patch(
    "DAG",
    "partial",
    why="Without it, an Airflow 2 worker marks the tasks that its slice lacks as removed.",
    saves="Nothing itself; slices on Airflow 2 need it.",
    otherwise=_NO_SLICE,
    tested=TESTED,
)
REFRESH_FROM_TASK = Patch(
    "TaskInstance",
    "refresh_from_task",
    why="An Airflow 2 worker stores its task's weight, which counts descendants that a slice lacks.",
    saves="Nothing itself; slices on Airflow 2 need it.",
    otherwise=_NO_SLICE,
    tested=TESTED,
)
TASK_RUN = Patch(
    "airflow.cli.commands.task_command",
    "task_run",
    why="On Airflow 2.6, this function on the call stack is the only sign of LocalExecutor's worker.",
    saves="Building every DAG and task on such a worker.",
    otherwise="Such a worker builds everything.",
    tested=TESTED,
)

# Relied on with tuning off too, because Airflow and Cosmos have no public way to do these. Nothing is replaced.

NEEDED_ON_EVERY_PATH = {
    "DAGNode, DependencyMixin": "They tell what can be chained. If they move, importing the runtime fails.",
    "TaskGroup.children, TaskGroup.used_group_ids, DAG.task_dict, the id sets of tasks and groups": (
        "A buffer is taken out of them when its join grows or stops being exact."
    ),
    "settings.get_policy_plugin_manager, settings.POLICY_PLUGIN_MANAGER": (
        "They tell whether the cluster has policies. If so, we add a plugin that checks buffers again after them."
    ),
    "TaskGroup._group_id, DAGNode.task_group": "A plan moves nodes between groups, and they keep their ids.",
    "DAGNode.upstream_task_ids, DAGNode.downstream_task_ids": "A plan's model-level edges are put straight into them.",
    "DbtGraph.project, DbtGraph.render_config": (
        "They show a layer's graph its file. If Cosmos then loads other nodes than the plan's, DbtLayers raises."
    ),
}
