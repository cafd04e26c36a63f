from django.conf import settings
from django.db import models
from django.utils import timezone

from satelit.prices.models.catalogue import Product


class Watch(models.Model):
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE, db_index=False)
    product = models.ForeignKey(Product, models.CASCADE)
    below = models.BigIntegerField(null=True, blank=True, help_text="In hundredths. Empty means any drop.")
    first_price = models.BigIntegerField(help_text="In hundredths, when the watch began.")
    threshold = models.BigIntegerField(help_text="In hundredths. A price on sale under this meets the watch.")
    created_at = models.DateTimeField(default=timezone.now)
    met_at = models.DateTimeField(null=True, blank=True, help_text="When its one e-mail was queued.")

    class Meta:
        verbose_name_plural = "watches"
        constraints = [models.UniqueConstraint(fields=["user", "product"], name="one_watch_a_product")]

    def __str__(self) -> str:
        return f"Watch on product {self.product_id}"
