//! Generates PTX from syclone's IR.
