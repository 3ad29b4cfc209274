//! The syntax tree that syclone's macros hand to its compiler.
