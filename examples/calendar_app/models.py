from django.conf import settings
from django.db import models


class Event(models.Model):
    user = models.ForeignKey(settings.AUTH_USER_MODEL, models.CASCADE)
    title = models.CharField(max_length=200)
    starts = models.DateTimeField()

    class Meta:
        ordering = ["starts"]

    def __str__(self) -> str:
        return self.title
