"""Questions that take many predictions: sensitivity, propagation and calibration."""
