"""What models cost: the daily budgets, the booking of each call, and the usage report."""
