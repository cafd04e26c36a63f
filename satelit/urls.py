from django.urls import include, path

urlpatterns = [
    path("", include("oauth.urls")),
    path("", include("consent.urls")),
    path("", include("satelit.site.urls")),
    path("accounts/", include("allauth.urls")),
]
