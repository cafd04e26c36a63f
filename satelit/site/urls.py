from django.urls import path
from django.views.generic import TemplateView

from satelit.site import confirmation, connect, plans

urlpatterns = [
    path("", connect.page),
    path("connect/", connect.page, name="connect"),
    path("plans/", plans.page, name="plans"),
    path("privacy/", TemplateView.as_view(template_name="site/privacy.html"), name="privacy"),
    path("terms/", TemplateView.as_view(template_name="site/terms.html"), name="terms"),
    path("accounts/email/resend/", confirmation.resend, name="resend_confirmation"),
]
