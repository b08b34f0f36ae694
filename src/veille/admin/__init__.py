"""Look after a home: doctor, backups, the service, the move to PostgreSQL, and imports."""
