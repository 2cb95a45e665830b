"""Between the labelled arrays that users hold and the plain ones that the method works on."""
