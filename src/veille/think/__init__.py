"""Build the prompt and run one bounded agent loop."""
