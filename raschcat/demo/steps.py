"""The demo's steps, in the order of the work."""

from pathlib import Path

import click
import numpy as np
import pandas as pd
from scipy.special import expit

import raschcat as rc

QUESTIONS = Path(__file__).with_name("questions.csv")


def calibrate_pilot() -> None:
    """Simulate answers to the built-in questions, and calibrate them."""
    intended = pd.read_csv(QUESTIONS)["intended_difficulty"].to_numpy()
    random = np.random.default_rng(1)
    chance = expit(random.normal(size=(2000, 1)) - intended)
    click.echo(rc.calibrate((random.random(chance.shape) < chance).astype(float)))
