"""run_results.json: how long each node took."""

import orjson

from cosmos_shaper.errors import InputError
from cosmos_shaper.files import as_utf8, read_bytes

_FIX = "Pass the target/run_results.json that `dbt build` wrote."


def read_run_results(path: str) -> dict[str, float]:
    """Seconds by unique id. Skipped nodes took no time that says anything, and are left out."""
    try:
        results = orjson.loads(as_utf8(read_bytes(path), path))["results"]
        seconds = {
            str(result["unique_id"]): max(float(result["execution_time"]), 0)
            for result in results
            if result.get("status") != "skipped"
        }
    except orjson.JSONDecodeError as error:
        raise InputError(f"{path}, line {error.lineno}: it is cut short or damaged ({error.msg}). {_FIX}") from None
    except (AttributeError, KeyError, TypeError, ValueError):
        raise InputError(f"{path} has no 'results' with a 'unique_id' and an 'execution_time'. {_FIX}") from None
    return {key: time for key, time in seconds.items() if time < float("inf")}
