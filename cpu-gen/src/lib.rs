//! Generates vector machine code from syclone's IR.
