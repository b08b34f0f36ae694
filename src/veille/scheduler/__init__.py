"""What starts runs: the daemon, `tick`, a person, or workers on several machines."""
