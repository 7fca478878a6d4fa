"""`raschcat demo`."""

from contextlib import suppress

import click

from raschcat.cli.files import collector_paused


@click.command()
@click.option("--exit", "then_exit", is_flag=True, help="Stop after the scripted test.")
@click.option(
    "--port",
    type=click.IntRange(0, 65535),
    default=0,
    help="The port to serve on.  [default: any free one]",
)
def demo(then_exit: bool, port: int) -> None:
    """Run the whole loop on built-in questions.

    It simulates a pilot, calibrates, compares precision with test length, publishes a test and has
    a scripted examinee take it over HTTP. Then it keeps serving, from a temporary folder, and
    prints a link where you take the test and another to the console.
    """
    click.echo("raschcat: from a pilot's answers to a live adaptive test, in five steps.")

    with collector_paused():
        from raschcat.demo import steps
        from raschcat.demo.folder import temporary_folder
        from server.client.api import Client
        from server.client.local import running_server

    with temporary_folder() as folder:
        bank = steps.calibrate(folder, steps.run_pilot(folder))
        steps.compare_lengths(bank)
        with running_server(folder, port=port) as server:
            client = Client(server.url, server.key)
            steps.publish(folder, bank, client)
            steps.examine(bank, client)
            if then_exit:
                return
            with suppress(KeyboardInterrupt):
                steps.await_result(client, steps.invite(folder, client, server.key))
                status = server.process.wait()
                raise click.ClickException(f"The server stopped, with status {status}.")
