"""The asv suite, and the cases that it shares with the comparison."""
