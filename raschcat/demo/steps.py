"""The demo's steps in the order of the work. Each does its job and tells of it."""

import shlex
import sys
import textwrap
import time
from pathlib import Path

import click
import numpy as np

import raschcat as rc
from raschcat.cli.output import print_table
from raschcat.demo import pilot
from raschcat.demo.examinee import Answered, take_test
from server.client.api import Client
from server.client.upload import publish_file
from server.operations.delivery.admission import OPEN
from server.running.folder import DataFolder
from simulations.simulate.tables import precision_table

SEED = 1
TEST = "demo"
TARGETS = (0.5, 0.4, 0.3, 0.2)
MOST_ITEMS = 200
PUBLISHED_TARGET = 0.4
CAP = 0.25
SCRIPTED_ABILITY = 1.0
ANSWERS_SHOWN = 6
SECONDS_BETWEEN_LOOKS = 1
PILOT_FILE, BANK_FILE = "pilot.csv", "bank.csv"


def run_pilot(folder: Path) -> rc.Bank:
    """Write the pilot's responses, and return the questions."""
    _heading("1. Pilot (simulated)")
    questions = rc.read_bank(pilot.QUESTIONS)
    pilot.simulate_pilot(questions, SEED).to_csv(folder / PILOT_FILE, float_format="%d")
    *areas, last_area = dict.fromkeys(questions.column("content"))
    _tell(
        f"The bank has {len(questions)} questions on {', '.join(areas)} and {last_area}. "
        f"{pilot.PEOPLE:,} simulated people answer {pilot.QUESTIONS_EACH} each, drawn at random. "
        "No real person took part: the answers follow model-labelled guesses at how hard each "
        "question is."
    )
    return questions


def calibrate(folder: Path, questions: rc.Bank) -> rc.Bank:
    """Write the bank that the pilot's responses give, and return it."""
    _heading("2. Calibrate")
    fit = rc.calibrate(rc.read_responses(folder / PILOT_FILE), bank=questions, collected="fixed")
    bank = fit.bank
    rc.write_bank(bank, folder / BANK_FILE)
    agreement = np.corrcoef(bank.difficulty, pilot.intended_difficulty(bank))[0, 1]
    _tell(
        "From the answers alone, conditional maximum likelihood finds each question's difficulty "
        f"in logits. The estimates correlate {agreement:.3f} with the values behind the pilot.\n"
    )
    order = np.argsort(bank.difficulty)
    places = {"Easiest": order[0], "Middle": order[len(order) // 2], "Hardest": order[-1]}
    print_table(
        ["", "Difficulty", "SE", "Question"],
        [
            [place, bank.difficulty[row], bank.se[row], _prompt(bank, row)]
            for place, row in places.items()
        ],
    )
    return bank


def compare_lengths(bank: rc.Bank) -> None:
    _heading("3. Simulate")
    designs = [rc.Design(see=see, max_items=MOST_ITEMS) for see in TARGETS]
    summaries = [rc.simulate(bank, design, seed=SEED).summary() for design in designs]
    print_table(*precision_table(summaries))
    click.echo()
    _tell(
        "A test stops once the standard error of its estimate (SEE) is small enough. No n "
        "right/wrong questions can beat 2/√n, so half the error takes four times the questions."
    )


def published_design(bank: rc.Bank) -> rc.Design:
    areas = dict.fromkeys(bank.column("content"))
    shares = dict.fromkeys(areas, 1 / len(areas))
    return rc.Design(
        see=PUBLISHED_TARGET,
        min_items=20,
        max_items=50,
        max_exposure=CAP,
        content=shares,
        title="Numbers and words",
        instructions="This is raschcat's demo. Its scores come from a simulated pilot, so take "
        "yours lightly.",
        scale_origin=500,
        scale_unit=100,
        show_result="score",
    )


def publish(folder: Path, bank: rc.Bank, client: Client) -> None:
    design = published_design(bank)
    publish_file(client, folder / BANK_FILE, design, TEST)
    _heading("4. Publish")
    _tell(
        f'A server at {client.url} now gives the test "{TEST}", which stops at SEE {design.see}. '
        f"Each area has an equal share, and no question is shown to more than {CAP:.0%} of people."
    )


def examine(bank: rc.Bank, client: Client) -> None:
    _heading("5. Take the test")
    _tell(
        f"A scripted examinee of ability {SCRIPTED_ABILITY} answers over HTTP. "
        "Each question is chosen to suit the estimate so far.\n"
    )
    answers = list(take_test(client, TEST, bank, SCRIPTED_ABILITY, SEED))
    rows = [[number, *_answer_cells(bank, answer)] for number, answer in enumerate(answers, 1)]
    print_table(
        ["#", "Question", "Difficulty", "Answer", "Ability", "SEE"],
        rows[:ANSWERS_SHOWN] + rows[ANSWERS_SHOWN:][-1:],
    )
    end = answers[-1].session
    _tell(
        f"\nThe test stopped for {end['stop_reason']} after {len(answers)} questions, "
        f"with an estimate of {end['ability']:.2f} ± {end['see']:.2f}."
    )


def invite(folder: Path, client: Client, key: str) -> str:
    """Print links and commands that work as they are, and return the id of the reader's session."""
    roster = b"examinee\nguest"
    (invitation,) = client.call("POST", f"/tests/{TEST}/invitations", roster)["invitations"]
    session = client.call("POST", f"/tests/{TEST}/sessions", {"examinee": "you"})
    api = f"{client.url}/api/v1"
    write_commands = powershell_commands if sys.platform == "win32" else posix_commands
    results = f"{api}/tests/{TEST}/results.csv"
    commands = write_commands(folder, f"{api}/sessions/{session['id']}", results)
    _heading("Your turn")
    click.echo(f"""\
Take the test:     {invitation["url"]}
Open the console:  {client.url}/console/login#{key}
Explore the API:   {client.url}/docs

{commands}

There, try `raschcat calibrate {PILOT_FILE}`, and `simulate` or `check` on {BANK_FILE}.
Ctrl+C stops the server and removes the folder.""")
    return str(invitation["session"])


def posix_commands(folder: Path, session_url: str, results_url: str) -> str:
    curl = 'curl -H "Authorization: Bearer $KEY"'
    return f"""\
Or call it from another terminal:

  cd {shlex.quote(str(folder))}; KEY=$(cat {DataFolder(folder).admin_key.name})
  SESSION={session_url}
  # Read your first question, answer it, and see everyone's results.
  {curl} $SESSION
  {curl} -X PUT $SESSION/answers/1 \\
    -H "Content-Type: application/json" -d '{{"response": "A"}}'
  {curl} {results_url}"""


def powershell_commands(folder: Path, session_url: str, results_url: str) -> str:
    quoted = str(folder).replace("'", "''")
    call = "Invoke-RestMethod -Headers $headers"
    return f"""\
Or call it from another PowerShell window:

  Set-Location -LiteralPath '{quoted}'
  $headers = @{{Authorization = "Bearer $(Get-Content {DataFolder(folder).admin_key.name})"}}
  $session = '{session_url}'
  # Read your first question, answer it, and see everyone's results.
  {call} $session
  {call} -Method Put "$session/answers/1" `
    -ContentType application/json -Body '{{"response": "A"}}'
  {call} {results_url}"""


def await_result(client: Client, session_id: str) -> None:
    """Wait until the reader's test has ended, and tell its result."""
    while (session := client.call("GET", f"/sessions/{session_id}"))["state"] in OPEN:
        time.sleep(SECONDS_BETWEEN_LOOKS)
    if session["ability"] is not None:
        _heading("Your result")
        _tell(
            f"You scored {session['scaled_score']:.0f} on {session['answered']} questions, an "
            f"estimate of {session['ability']:.2f} ± {session['see']:.2f} logits. "
            "The console shows your path."
        )


def _answer_cells(bank: rc.Bank, answer: Answered) -> list[object]:
    return [
        _prompt(bank, answer.row),
        bank.difficulty[answer.row],
        "right" if answer.right else "wrong",
        answer.session["ability"],
        answer.session["see"],
    ]


def _prompt(bank: rc.Bank, row: int) -> str:
    return textwrap.shorten(bank.column("prompt")[row].replace("**", '"'), 58, placeholder=" …")


def _heading(title: str) -> None:
    click.secho(f"\n{title}", bold=True, fg="cyan")


def _tell(text: str) -> None:
    click.echo("\n".join(textwrap.fill(line, 96) for line in text.split("\n")))
