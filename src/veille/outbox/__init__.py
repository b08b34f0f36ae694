"""Messages that wait to be sent: the courier that sends them, and when it tries again."""
