"""The parts of the fault benchmark: servers to kill, a disk to fill, and examinees who retry."""
