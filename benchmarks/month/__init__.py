"""A month of one briefing from many sources, audited at the model's wire."""
