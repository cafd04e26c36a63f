"""The MCP endpoints, put together from the apps' `tools` modules, the authorization server and the plans."""

from importlib import import_module
from types import ModuleType

from django.apps import apps
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.utils.module_loading import module_has_submodule

import satelit
from mcp.endpoint import DECLARED, Endpoint
from mcp.offerings import Offering
from mcp.serving import Served, Service
from mcp.tools import Tool
from oauth import bearer, resources
from oauth.prepared import Steps
from satelit import doorbell
from satelit.accounts import api_keys
from satelit.plans import customers, perks
from satelit.plans import tools as plan_tools
from satelit.plans.gate import plan_gate

by_path: dict[str, Served] = {}

_check_token = bearer.TokenCheck(customers.ACTIVE_ACCOUNTS)


def _authenticate(credential: str, endpoint: Served, address: str) -> Steps[customers.Customer]:
    if credential.startswith(api_keys.PREFIX) and endpoint.options.api_keys:
        return customers.signed_in((yield from api_keys.account_of(credential)), address)
    connection_id, account = yield from _check_token(credential, endpoint.url)
    return customers.signed_in(account, address, connection_id)


SERVICE = Service(satelit.__version__, _authenticate, customers.by_id, plan_gate, doorbell.ring)


def app_modules(name: str) -> list[ModuleType]:
    """The module of that name in each installed tool app that has one."""
    configs = [config for config in apps.get_app_configs() if config.name in settings.TOOL_APPS]
    return [import_module(f"{each.name}.{name}") for each in configs if module_has_submodule(each.module, name)]


def mount() -> None:
    modules = app_modules("tools")
    if lacking := set(settings.TOOL_APPS) - {module.__name__.removesuffix(".tools") for module in modules}:
        raise ImproperlyConfigured(f"SATELIT_APPS: {', '.join(lacking)} has to be a folder with a tools.py in it.")
    for endpoint in _declared([*modules, plan_tools]):
        if endpoint.path in by_path:
            raise ImproperlyConfigured(f"Two endpoints have the path {endpoint.path}.")
        if endpoint.enabled and endpoint.offerings:
            served = by_path[endpoint.path] = Served(endpoint, SERVICE)
            perks.register(endpoint.offerings)
            if endpoint.sign_in != "never":
                resources.register(served.as_resource())


def _declared(modules: list[ModuleType]) -> list[Endpoint]:
    """The two main endpoints, and the apps' own. What one of those lists is, unless it says so, nowhere else."""
    values = [value for module in modules for value in vars(module).values()]
    own = list(DECLARED)
    kept_apart = {offering for endpoint in own if endpoint.exclusive for offering in endpoint.offerings}
    shared = list(dict.fromkeys(value for value in values if isinstance(value, Offering) and value not in kept_apart))
    instructions = " ".join(module.INSTRUCTIONS for module in modules if hasattr(module, "INSTRUCTIONS"))
    return [
        Endpoint("/mcp", [each for each in shared if isinstance(each, Tool)], instructions=instructions),
        Endpoint("/mcp/signed-in", shared, instructions=instructions, sign_in="always"),
        *own,
    ]
