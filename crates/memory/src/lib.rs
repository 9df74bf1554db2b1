//! Words, dates and ranking for memory. No I/O.
