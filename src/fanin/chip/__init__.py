"""Training a physical chip that has no backward pass, and a simulated chip to try that on."""
