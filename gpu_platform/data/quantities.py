import decimal


def parse(quantity: object) -> decimal.Decimal | None:
    """Return the value of a Kubernetes quantity such as 10Gi, or None if it is not a quantity."""
    from kubernetes import utils

    try:
        return decimal.Decimal(utils.parse_quantity(str(quantity)))
    except (ValueError, ArithmeticError):
        return None
