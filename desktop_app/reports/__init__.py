"""Results as formatted tables, and as HTML and PDF documents."""
