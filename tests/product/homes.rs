//! What a saved account shares with the System default.
