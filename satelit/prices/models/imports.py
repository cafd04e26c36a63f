from django.db import models
from django.utils import timezone


class ImportRun(models.Model):
    class Status(models.TextChoices):
        RUNNING = "running"
        HELD = "held", "Waiting for an admin"
        PUBLISHED = "published"
        FAILED = "failed"

    source = models.TextField(help_text="The file or address.")
    shop_name = models.TextField(blank=True, help_text="Empty if the file names its shops.")
    status = models.CharField(max_length=10, choices=Status, default=Status.RUNNING)
    started_at = models.DateTimeField(default=timezone.now)
    finished_at = models.DateTimeField(null=True)
    report = models.TextField(blank=True, help_text="What was read and skipped, or why it failed.")

    def __str__(self) -> str:
        return self.source

    def finish(self, status: Status, report: str) -> None:
        self.status, self.report, self.finished_at = status, report, timezone.now()
        self.save()
