"""What a job knows from before: memory, its notepad and its earlier reports."""
