"""cosmos-shaper verify"""

from typing import Annotated

from typer import Argument, Exit, Option

from cosmos_shaper.cli import options as flag


def verify(
    before: Annotated[str, Argument(metavar="BEFORE.py", help="The DAG file as it was.", show_default=False)],
    after: Annotated[
        list[str],
        Argument(metavar="AFTER.py...", help="The changed one, or the files of its linked DAGs.", show_default=False),
    ],
    reordered: Annotated[
        bool,
        Option("--reordered", help="Accept --fix-order or --wiring lineage, and check the order by dbt's lineage."),
    ] = False,
    python: flag.Python = None,
    timeout: flag.Timeout = "600",
    format: flag.TextOrJson = "text",
    output: flag.Output = None,
) -> None:
    """Run two DAG files, and prove that they make the same DAGs, buffers aside.

    Each file runs in a child process, with your environment and a throwaway metadata database.

    Example: cosmos-shaper verify ../main/dags/warehouse.py dags/warehouse.py
    """
    from cosmos_shaper.cli.output import as_text, check_output, deliver
    from cosmos_shaper.cli.running import child_for
    from cosmos_shaper.dagfile.verify import proof as proving
    from cosmos_shaper.files import read_bytes
    from cosmos_shaper.limits import MAX_DAG_FILE_BYTES
    from cosmos_shaper.report.formats.verify_text import print_proof, proof_json

    check_output(format, output, [before, *after], formats=("text", "json"))
    for file in after:  # a wrong name should not wait for the first file
        read_bytes(file, MAX_DAG_FILE_BYTES)
    proof = proving.verify(child_for(python, timeout), before, *after, reordered=reordered)
    deliver(proof_json(proof) if format == "json" else as_text(lambda out: print_proof(proof, out), output), output)
    raise Exit(1 if proof.differences else 0)
