"""The MCP endpoints, put together from the apps' tools, the authorization server and the plans."""

from importlib import import_module
from types import ModuleType

from django.apps import apps
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured
from django.utils.module_loading import module_has_submodule

import satelit
from mcp.endpoint import Endpoint, Service
from mcp.tools import Tool
from oauth import bearer, resources
from satelit.accounts import api_keys
from satelit.plans import customers, perks
from satelit.plans import tools as plan_tools
from satelit.plans.gate import plan_gate

by_path: dict[str, Endpoint] = {}

_check_token = bearer.TokenCheck(customers.ACTIVE_ACCOUNTS)


def _authenticate(credential: str, resource_url: str, address: str) -> customers.Customer:
    if credential.startswith(api_keys.PREFIX):
        return customers.signed_in(api_keys.account_of(credential), address)
    connection_id, account = _check_token(credential, resource_url)
    return customers.signed_in(account, address, connection_id)


def app_modules(name: str) -> list[ModuleType]:
    """The module of that name in each installed tool app that has one."""
    configs = [config for config in apps.get_app_configs() if config.name in settings.TOOL_APPS]
    return [import_module(f"{each.name}.{name}") for each in configs if module_has_submodule(each.module, name)]


def mount() -> None:
    modules = [*app_modules("tools"), plan_tools]
    tools: dict[str, Tool] = {}
    for tool in (each for module in modules for each in vars(module).values() if isinstance(each, Tool)):
        if tools.setdefault(tool.name, tool) is not tool:
            raise ImproperlyConfigured(f"Two tools are named {tool.name}.")
    perks.register(tools.values())
    instructions = " ".join(module.INSTRUCTIONS for module in modules if hasattr(module, "INSTRUCTIONS"))
    service = Service(satelit.__version__, _authenticate, customers.anonymous, plan_gate)
    for endpoint in (
        Endpoint("/mcp", service, tools.values(), instructions=instructions),
        Endpoint("/mcp/signed-in", service, tools.values(), instructions=instructions, sign_in="always"),
    ):
        by_path[endpoint.path] = endpoint
        resources.register(endpoint.as_resource())
