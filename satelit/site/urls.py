from django.urls import path
from django.views.generic import TemplateView

from satelit.site import confirmation, connect, keys, plans

urlpatterns = [
    path("", connect.page),
    path("connect/", connect.page, name="connect"),
    path("plans/", plans.page, name="plans"),
    path("bulk/", TemplateView.as_view(template_name="site/bulk.html"), name="bulk"),
    path("settings/keys/", keys.page, name="api_keys"),
    path("settings/keys/<int:key_id>/revoke/", keys.revoke, name="revoke_key"),
    path("privacy/", TemplateView.as_view(template_name="site/privacy.html"), name="privacy"),
    path("terms/", TemplateView.as_view(template_name="site/terms.html"), name="terms"),
    path("accounts/email/resend/", confirmation.resend, name="resend_confirmation"),
]
