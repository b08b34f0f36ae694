"""Inbound webhooks: an event is proved, stored as a finding, and asks for a run."""
