//! Generates SPIR-V from syclone's IR.
