from . import nvcf_group


class NvcfIngress(nvcf_group.NvcfGroup):
    """The routes from the Gateway to NVCF's services."""

    KIND = "NvcfIngress"
    GROUP = "ingress"
