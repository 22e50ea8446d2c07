"""When a sensor that stands behind the DAG file's own tasks still holds its readers back."""

NEED_ONE_PARENT = ("one_success", "one_done", "one_failed")


def may_start_without(reader_rule: str, sensor_rule: str) -> bool:
    """Whether a skip or a failure before both can end the sensor without a poke, and yet let the reader start."""
    if reader_rule in (sensor_rule, "all_success", "always") or sensor_rule in ("all_done", "always"):
        return False
    return (reader_rule, sensor_rule) != ("none_failed_min_one_success", "none_failed")
