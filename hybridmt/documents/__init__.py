"""Translation of files and directories, including the projection of inline tags."""
