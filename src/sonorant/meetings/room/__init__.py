"""Meetings heard by microphones in the room: who spoke when, and what each one said."""
