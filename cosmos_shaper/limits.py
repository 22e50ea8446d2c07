"""Input past these is refused at once. Each is far above what real projects bring."""

MAX_INPUT_BYTES = 2**30
MAX_CONFIG_BYTES = 2**24
MAX_DAG_FILE_BYTES = 2**24
MAX_NODES = 500_000
MAX_LAYERS = 2_000
MAX_DAGS = 500
MAX_SELECTOR_NESTING = 50
MAX_SOURCE_NESTING = 200
MAX_SELECTION_BYTES = 100_000  # of one batch; Linux allows a command's argument 128 KiB
