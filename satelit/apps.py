from django.apps import AppConfig


class SatelitConfig(AppConfig):
    name = "satelit"

    def ready(self) -> None:
        from satelit import endpoints  # Tools import models, which are only now loaded.

        endpoints.mount()
