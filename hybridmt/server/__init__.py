"""The HTTP server, with the protocols of LibreTranslate, Apertium and mosesserver."""
