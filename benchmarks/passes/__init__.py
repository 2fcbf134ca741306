"""How well FindPasses finds the passes of simulated games."""
