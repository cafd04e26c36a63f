from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest

from oauth.admin.base import ReadOnlyAdmin
from oauth.models import Connection


@admin.register(Connection)
class ConnectionAdmin(ReadOnlyAdmin):
    list_display = ["client", "user", "resource", "created_at", "last_used_at", "ended_at", "end_cause"]
    list_filter = [("ended_at", admin.EmptyFieldListFilter), "end_cause"]
    list_select_related = ["client", "user"]
    search_fields = ["user__email__exact", "client__client_id__exact"]
    ordering = ["-created_at"]
    actions = ["end"]
    fields = [
        *("user", "client", "redirect_uri", "resource", "scope", "client_authenticated"),
        *("created_at", "first_used_at", "last_used_at", "ended_at", "end_cause", "ended_by"),
    ]

    def has_end_permission(self, request: HttpRequest) -> bool:
        return request.user.has_perm("oauth.change_connection")

    @admin.action(description="End the chosen connections", permissions=["end"])
    def end(self, request: HttpRequest, chosen: QuerySet[Connection]) -> None:
        ended = Connection.objects.filter(pk__in=chosen).end(Connection.Cause.BLOCKED, request.user.get_username())
        self.message_user(request, f"Connections ended: {ended}.")
