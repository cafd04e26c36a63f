from django.db import models


class Counter(models.Model):
    """Written only by `oauth.counters`."""

    key = models.CharField(max_length=200, primary_key=True)
    used = models.PositiveIntegerField()
    expires_at = models.DateTimeField(db_index=True)

    def __str__(self) -> str:
        return self.key
