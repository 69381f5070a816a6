//! The readers and the writer, tried as a user would: from bytes to lifetimes and messages.
