import decimal


def parse(quantity: object) -> decimal.Decimal | None:
    """A Kubernetes quantity such as 10Gi, or None if it is not one."""
    from kubernetes import utils

    try:
        return decimal.Decimal(utils.parse_quantity(str(quantity)))
    except (ValueError, ArithmeticError):
        return None
