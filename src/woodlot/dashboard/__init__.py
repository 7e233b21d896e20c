"""The dashboard and the review screen. They call `operations` from threads, and decide nothing themselves."""
