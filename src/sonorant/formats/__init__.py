"""Files that hold transcripts."""
