from collections import Counter
from dataclasses import dataclass, field

SHOWN = 50


@dataclass
class Report:
    """What an import has to say. It counts every remark, and keeps the first few of each kind."""

    place: str = "line"
    """What the file's rows are counted in."""
    rows: int = 0
    repeated: int = 0
    new_offers: int = 0
    price_changes: int = 0
    counts: Counter[str] = field(default_factory=Counter)
    remarks: list[str] = field(default_factory=list)

    def remark(self, kind: str, line: int, text: str) -> None:
        self.counts[kind] += 1
        if self.counts[kind] <= SHOWN:
            self.remarks.append(f"{self.place.capitalize()} {line}: {text}")

    def details(self) -> list[str]:
        unshown = sum(max(0, count - SHOWN) for count in self.counts.values())
        return self.remarks + [f"{unshown} more remarks are not shown."] * bool(unshown)

    def summary(self) -> str:
        return (
            f"Read {self.rows} rows ({self.repeated} repeated, {self.counts['conflict']} in conflict) "
            f"and skipped {self.counts['bad']} bad ones."
        )

    def outcome(self) -> str:
        return f"{self.summary()} Stored {self.new_offers} new offers and {self.price_changes} price changes."
