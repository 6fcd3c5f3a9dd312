"""Making editions and courses: secrets, training, certificates and releases."""
