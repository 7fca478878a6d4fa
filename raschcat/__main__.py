"""`python -m raschcat` is the `raschcat` command."""

from raschcat.cli import main

if __name__ == "__main__":
    main(prog_name="raschcat")
