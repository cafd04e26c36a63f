import pytest
from django.contrib.auth.models import Permission


@pytest.fixture
def clerk(make_user):
    """On the staff with every permission, but no superuser."""
    person = make_user(is_staff=True)
    person.user_permissions.set(Permission.objects.all())
    return person
