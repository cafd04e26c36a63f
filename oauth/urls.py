"""A final slash is served, not redirected: a redirect would lose the POST."""

from django.urls import re_path

from oauth import views

urlpatterns = [
    re_path(r"^\.well-known/oauth-protected-resource(?P<path>/.*)?$", views.resource_metadata),
    re_path(r"^\.well-known/(?:oauth-authorization-server|openid-configuration)/?$", views.server_metadata),
    re_path(r"^api/oauth/jwks/?$", views.jwks),
    re_path(r"^api/oauth/register/?$", views.register),
    re_path(r"^api/oauth/token/?$", views.token),
    re_path(r"^api/oauth/revoke/?$", views.revoke),
    re_path(r"^api/oauth/introspect/?$", views.introspect),
    re_path(r"^api/oauth/userinfo/?$", views.userinfo),
]
