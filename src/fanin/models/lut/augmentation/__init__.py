"""What a network is trained on: the given rows, and rows made from them."""
