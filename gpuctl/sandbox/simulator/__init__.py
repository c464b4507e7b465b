"""Plays the kubelets, the cloud and the operators: it writes the status that they would."""
