"""A batch's operator in virtualenv mode. It stands apart, so that local mode does not import Cosmos's."""

from cosmos.operators.virtualenv import DbtBuildVirtualenvOperator

from cosmos_shaper.runtime.batches.local import BatchMixin


class DbtBatchVirtualenvOperator(BatchMixin, DbtBuildVirtualenvOperator):
    pass
