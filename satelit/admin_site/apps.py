from django.apps import apps
from django.contrib import admin
from django.contrib.admin import apps as admin_apps


class AdminConfig(admin_apps.AdminConfig):
    default_site = "satelit.admin_site.site.Site"

    def ready(self) -> None:
        super().ready()
        # allauth's pages show TOTP secrets and providers' tokens, and can give anyone's account a new address.
        for model in apps.get_models():
            if model.__module__.startswith("allauth.") and admin.site.is_registered(model):
                admin.site.unregister(model)
