//! The procedural macros of syclone.
