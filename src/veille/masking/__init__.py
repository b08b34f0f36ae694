"""Keep secrets out of all that is shown, and put them back when a masked value returns."""
