"""The screens on which a person lets an app in, and sends it away again."""
