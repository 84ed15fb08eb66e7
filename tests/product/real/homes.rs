//! A saved account is the System default with another login, by the real CLIs' own account of it.
