"""From bytes to tables: file formats, dialects and archives, read as they were saved."""
