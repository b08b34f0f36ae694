"""Where the `veille` command starts, also as `python -m veille`."""

import gc


def main() -> None:
    gc.disable()  # what imports make is there to stay, so it is never searched for garbage
    from veille.doors import cli

    gc.freeze()
    gc.enable()
    cli.main(prog_name="veille")


if __name__ == "__main__":
    main()
