"""Trains the learned extractor: `python -m training.extractor DATA_FOLDER`."""
