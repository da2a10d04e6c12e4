"""From a file or a frame to encoded rows and their splits."""
