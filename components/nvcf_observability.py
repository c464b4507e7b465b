from . import nvcf_group


class NvcfObservability(nvcf_group.NvcfGroup):
    """Metrics collection and storage, and the function autoscaler that reads them."""

    KIND = "NvcfObservability"
    GROUP = "observability"
