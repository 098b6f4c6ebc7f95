"""Table networks: LUTs that vote, trained one at a time under an area budget."""
