"""What extends Numba: structs for cheap calls, and optional shortcuts that speed compiling."""
