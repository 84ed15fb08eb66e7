//! Transcripts and command lines, with the real CLIs.
