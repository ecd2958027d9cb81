"""Readers of chat history: the exports of ChatGPT and Claude, coding apps' transcripts, and our own record."""
