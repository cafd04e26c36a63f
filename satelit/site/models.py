from django.conf import settings
from django.db import models


class LegalText(models.Model):
    """The operator's own wording of a page, in place of the shipped one."""

    class Page(models.TextChoices):
        PRIVACY = "privacy"
        TERMS = "terms"

    page = models.CharField(max_length=10, choices=Page)
    language = models.CharField(
        max_length=2,
        choices=settings.LANGUAGES,
        default=settings.LANGUAGE_CODE,
        help_text="Readers of a language that has no text of its own get the English one, or else any.",
    )
    text = models.TextField(help_text="Markdown, with ## for headings. HTML is shown as text.")

    class Meta:
        constraints = [models.UniqueConstraint(fields=["page", "language"], name="one_text_a_language")]

    def __str__(self) -> str:
        return f"{self.get_page_display()} ({self.language})"
