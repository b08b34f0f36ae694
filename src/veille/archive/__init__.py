"""Search, the inbox, and the reader's feedback."""
