"""What a sweep leaves behind: outcomes, the journal, and other tools' result formats."""
