"""The files that woodlot itself keeps."""
