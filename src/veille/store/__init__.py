"""All SQL. Each module holds the statements of one table, written once for every database."""
