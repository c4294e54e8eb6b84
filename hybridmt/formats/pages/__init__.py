"""Self-contained HTML pages, and the style sheet and script that they share."""
