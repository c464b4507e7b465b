"""Driver changes on nodes: one model and one engine, with a back end for each vendor."""
