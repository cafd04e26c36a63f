from django.db import models


class ChoreRun(models.Model):
    """The latest run of one entry in `satelit.schedule`."""

    name = models.CharField(max_length=100, primary_key=True)
    started_at = models.DateTimeField()
    finished_at = models.DateTimeField(null=True)

    def __str__(self) -> str:
        return self.name
