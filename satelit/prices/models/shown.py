from django.conf import settings
from django.db import models


class Shown(models.Model):
    """A product that a person's search gave them, and that they may therefore open on that day."""

    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, db_index=False)
    day = models.BigIntegerField(help_text="Its midnight, in seconds since the epoch.")
    product_number = models.BigIntegerField()

    class Meta:
        constraints = [models.UniqueConstraint(fields=["user", "day", "product_number"], name="shown_once_a_day")]

    def __str__(self) -> str:
        return f"Product {self.product_number}"
