"""From findings to a report: what a model is shown of them, and the digest that needs no model."""
