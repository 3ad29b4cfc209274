//! The kernel language of syclone, and its lowering to IR.
