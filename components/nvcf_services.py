from . import nvcf_group


class NvcfServices(nvcf_group.NvcfGroup):
    """NVCF's services, and any release of the bundle that has no group or one that we do not know."""

    KIND = "NvcfServices"
    GROUP = "services"
