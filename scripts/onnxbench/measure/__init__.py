"""The launcher, which writes a sample's record, and the worker, which it starts and watches."""
