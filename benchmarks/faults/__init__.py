"""Kill the real daemon again and again, and check that nothing is lost, doubled or half kept."""
