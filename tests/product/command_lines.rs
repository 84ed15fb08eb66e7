//! The words that a user gives a CLI reach it as they were typed.
