"""Settings whose tasks cannot be predicted, or that the deployment's Cosmos rejects."""

from cosmos_shaper.model.specs import Deployment, Rendering, dotted

_USE_DROP_IN = "Use the drop-in DbtTaskGroup, which needs no plan."
UNPREDICTABLE = {
    "node_converters": f"node_converters run arbitrary code, so their tasks cannot be predicted. {_USE_DROP_IN}",
    "normalize_task_id": f"normalize_task_id runs arbitrary code, so its task ids cannot be predicted. {_USE_DROP_IN}",
    "group_nodes_by_folder": f"group_nodes_by_folder gives task ids that cannot be predicted. {_USE_DROP_IN}",
    "airflow_async": f"execution_mode airflow_async adds tasks that cannot be predicted. {_USE_DROP_IN}",
}
_MODES_SINCE = {
    "aws_ecs": (1, 9),
    **dict.fromkeys(("gcp_gke", "watcher", "watcher_kubernetes", "watcher_gcp_gke"), (1, 15)),
}


def rendering_problems(rendering: Rendering, deployment: Deployment) -> list[str]:
    newer = {
        "source_pruning": (rendering.source_pruning, (1, 11)),
        "seed_rendering_behavior": (rendering.seed_rendering_behavior != "always", (1, 15)),
        f"execution_mode {rendering.execution_mode}": (True, _MODES_SINCE.get(rendering.execution_mode, (1, 8))),
    }
    problems = [
        f"{setting} can be predicted from Cosmos {dotted(since)} on, not for {dotted(deployment.cosmos)}."
        for setting, (used, since) in newer.items()
        if used and deployment.cosmos < since
    ]
    builds = rendering.test_behavior == "build"
    if builds and rendering.watches:
        problems.append(f"Cosmos rejects test_behavior build with execution_mode {rendering.execution_mode}.")
    if builds and rendering.seed_rendering_behavior == "when_seed_changes":
        problems.append("Cosmos rejects test_behavior build with seed_rendering_behavior when_seed_changes.")
    if rendering.seed_rendering_behavior == "when_seed_changes" and not rendering.runs_on_the_worker:
        problems.append(
            f"Cosmos rejects seed_rendering_behavior when_seed_changes with execution_mode {rendering.execution_mode}."
        )
    return problems
