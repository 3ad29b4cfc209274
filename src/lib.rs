//! A SYCL-style kernel runtime for stable Rust.
