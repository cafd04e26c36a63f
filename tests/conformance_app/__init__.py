"""What the official conformance suite expects to find, written on the public API.

From the project's root: `SATELIT_APPS=tests.conformance_app satelit serve`. The address is `/mcp/conformance`.
"""
