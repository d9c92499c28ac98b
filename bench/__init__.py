"""./dev bench: measures Cellar and its peers in turn, and prints the ratios."""
