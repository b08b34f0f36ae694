"""`python -m veille` is the `veille` command."""

from veille.doors.cli import main

if __name__ == "__main__":
    main(prog_name="veille")
