"""Settings that the deployment's Cosmos lacks or rejects."""

from cosmos_shaper.model.specs import Deployment, Rendering, dotted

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
