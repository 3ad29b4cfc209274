//! Runs generated code in every variant, on every target of this build, against the interpreter.
#![cfg(unix)]

mod neighbours;
mod orders;
mod patterns;
mod random;
mod run;
