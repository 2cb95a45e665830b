"""Finding the bad runs among the training runs, before they can ruin a model."""
