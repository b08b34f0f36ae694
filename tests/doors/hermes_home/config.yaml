timezone: Europe/Paris
