"""Money is kept in whole hundredths, and becomes a fraction only on its way out."""

from decimal import ROUND_HALF_UP, Decimal


def hundredths(amount: Decimal) -> int:
    return int((amount * 100).to_integral_value(ROUND_HALF_UP))


def as_number(amount: int) -> float:
    """JSON writes the nearest float with exactly these digits."""
    return amount / 100
