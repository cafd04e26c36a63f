"""A small calendar on the public API. From `examples/`: `SATELIT_APPS=calendar_app satelit serve`."""
