//! The checking device of syclone.
