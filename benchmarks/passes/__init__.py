"""How well TrackPlayers and FindPasses do, on simulated games or on any footage with its truth."""
