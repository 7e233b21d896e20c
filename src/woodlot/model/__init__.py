"""What a feature is and how it may change. Pure: no files, processes or clocks."""
