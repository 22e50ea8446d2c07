"""The probe's answer."""

from typing import Literal, NamedTuple

from msgspec import Struct


class Task(Struct):
    operator: str
    downstream: list[str]  # without the recorded edges
    trigger_rule: str
    may_follow_buffer: bool
    may_precede_buffer: bool
    is_empty: bool
    takes_worker: bool
    depends_on_past: bool
    priority_weight: int | None
    aliases: int
    waits_for: tuple[str, list[str]] | None = None  # the DAG and the tasks, if it is a sensor of linked DAGs
    # The rest is filled only for a comparison.
    arguments: dict[str, str] = {}
    doubts: dict[str, str] = {}  # by argument, why its text does not say everything
    imported_code: list[str] = []  # digests of the top-level code that it runs by importing the user's modules
    shared: dict[str, list[list[str]]] = {}  # for each kind of thing, in words, who holds each one
    reads_neighbours: bool = False
    reads_owner: bool = False
    reads_tasks: bool = False
    is_branch: bool = False
    skips_children: bool = False  # as a branch or a short circuit may
    is_teardown: bool = False
    groups: list[str] = []  # outermost first
    starts: float | None = None
    ends: float | None = None


class Batch(Struct):
    plan: str  # its file, which has the records of these nodes; Cosmos never sees them
    nodes: list[str]
    tests: list[str]


class RenderedGroup(Struct):
    name: str
    options: dict[str, str | bool]
    nodes: list[str]
    tasks: dict[str, list[str]]  # by node, or by another key for a task that serves the whole group
    batches: list[Batch]
    load_mode: str
    load_seconds: float
    is_ours: bool
    is_planned: bool
    project: str  # its folder
    sees_whole_project: bool  # Cosmos loaded also the nodes that this group leaves out
    target: str  # equal for groups with the same profile, vars and environment
    no_wait: list[str] | None = None  # only in a linked DAG


class Dag(Struct):
    dag_id: str
    tasks: dict[str, Task]
    arguments: dict[str, str] = {}
    doubts: dict[str, str] = {}
    imported_code: list[str] = []
    shared: dict[str, list[list[str]]] = {}
    reads_neighbours: bool = False
    reads_owner: bool = False
    reads_tasks: bool = False
    is_scheduled: bool = True
    group_values: str | None = None  # if any code may read them
    origin: list[int] = []  # the file's lines that were running when it was made
    groups: list[RenderedGroup] = []
    products: list[tuple[list[str], list[str]]] = []  # the recorded edges: all of the first to all of the second
    serialize_seconds: float = 0
    serialized_bytes: int = 0
    serialize_error: str | None = None

    def children_of(self, task_id: str) -> set[str]:
        return set(self.tasks[task_id].downstream).union(*(downs for ups, downs in self.products if task_id in ups))


class JoinSide(Struct):
    nodes: list[str]
    task_count: int  # its leaves if it is upstream, else its roots
    is_group: bool
    is_in_scope: bool  # a direct member of the innermost group that holds both sides
    has_empty_group: bool
    unbufferable_task: str | None  # one that cannot stand beside a buffer


class Join(Struct):
    dag_id: str
    scope: str | None
    context_group: str | None
    in_dag_context: bool
    is_labelled: bool
    upstream: JoinSide
    downstream: JoinSide
    rules: list[str]
    owner: str | None = None  # a neighbour's, if a buffer would otherwise add one to the DAG


class Site(Struct):
    """One `>>`, or one line that wires tasks in another way."""

    file: str
    line: int
    shift: int | None  # its place among the DAG file's `>>` and `<<`
    calls: int
    edges: int
    leaves: int
    roots: int
    seconds: float
    recorded_seconds: float  # an estimate, from the pace of the edges that were made
    joins: list[Join]


Span = tuple[int, int, int, int]  # an expression's first line and column, and its last, as `ast` counts them


class Value(Struct):
    identity: int
    path: str | None  # an expression that reaches this very object from a global
    literal: str | None  # one that makes its equal
    imports: list[str]  # for the literal


class Frame(Struct):
    """A running function or module of the user's."""

    identity: int
    file: str
    module: str
    function: str
    line: int
    is_dag_file: bool
    call: Span | None  # the one that is running
    variables: dict[str, Value]
    globals: dict[str, int]  # their identities


class GroupCall(Struct):
    """The making of one DbtTaskGroup or DbtDag."""

    frames: list[Frame]  # outermost first
    arguments: dict[str, Value]
    render_settings: list[str]  # those of its RenderConfig that are not the defaults
    dag_id: str
    dag_identity: int
    group_id: str | None  # None for a DbtDag
    name: str  # without its parents' prefix
    parent: str | None
    upstream_groups: list[str]
    tasks: list[str]
    nodes: list[str]
    select: list[str]
    exclude: list[str]
    selector: str | None
    options: dict[str, str | bool]
    load_mode: str
    manifest: str | None
    ls_file: str | None
    project: str | None
    is_ours: bool
    is_planned: bool


class Write(NamedTuple):
    kind: Literal["file", "addition", "row"]  # a file or folder, the end of a file such as a log, or Airflow's database
    content: str


class Parse(Struct):
    error: str | None = None
    seconds: dict[str, float] = {}
    cpu_seconds: float = 0
    dags: list[Dag] = []
    peak_mb: float = 0
    sites: list[Site] = []
    nodes: dict[str, tuple[str, list[str], str]] = {}  # kind, parents, path
    ephemeral: list[str] = []
    modules: list[str] = []  # the user's other files that it imported
    early_modules: list[str] = []  # and those that Airflow had imported before
    found_in_subfolder: list[str] = []  # top-level modules beside it, though that is not the `dags` folder
    has_relative_import: bool = False
    read_paths: list[str] = []  # the files and folders that it read, if it is compared with another checkout's
    variables: list[str] = []  # the names of those that it asked for, Airflow's and the environment's
    unset_variables: list[str] = []  # those of them that are not set, in words
    set_late: list[str] = []  # variables that it changed after a library had read them
    policy: str | None = None  # the name of a cluster policy, which was not applied
    uses_the_database: bool = False  # through a session, and not through Variables or connections
    may_delete_rows: bool = False  # it lists some, of which the throwaway database has none
    read_files: list[str] = []  # in the words of `written`
    written: dict[str, Write] = {}  # by the file or Variable, in words
    library_calls: list[tuple[str, str]] = []  # what it called or set in a library, and with what
    uses_shaper: bool = False
    is_discovered: bool = True  # Airflow's search for DAG files would pick it
    parts: dict[str, str] = {}  # the long texts that digests stand for in arguments
    calls: list[GroupCall] = []
    held: list[tuple[Span, list[list[int]]]] = []  # each value of an expression, as places in `calls`; [] for any other

    @property
    def recorded_seconds(self) -> float:
        return sum(site.recorded_seconds for site in self.sites)

    @property
    def total_seconds(self) -> float:
        return sum(self.seconds.values()) + self.recorded_seconds


class Worker(Struct):
    dag_id: str
    task_id: str
    parse: Parse
    is_whole: bool = False  # slices were off, and it holds every task that was built for its DAG


class Loaded(Struct):
    airflow: str
    cosmos: str | None
    airflow_seconds: float
    cosmos_seconds: float  # importing it; 0 for a file that does not
    cosmos_cpu_seconds: float
    has_shaper: bool
    import_timeout: float
    processor_timeout: float
    full: Parse
    workers: list[Worker]
    cold: Parse | None = None  # the parse that filled Cosmos's cache, if `full` read it


class ListedFile(Struct):
    """One of a folder's DAG files."""

    path: str  # for one in a zip archive, the archive's and then its own
    answer: str  # the file that holds a `Loaded`, if the probe got so far
    is_zipped: bool
    has_timed_out: bool
    stack: str  # where it stood then
    output: str  # the end of it


class Listing(Struct):
    airflow: str
    cosmos: str | None
    files: list[ListedFile]
