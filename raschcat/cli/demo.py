"""`raschcat demo`: the whole loop on built-in questions."""

import click


@click.command()
def demo() -> None:
    """Run the whole loop on built-in questions."""
    from raschcat.demo import steps

    steps.calibrate_pilot()
