//! The runtime, through the public API, on every device. `--ignored` runs the slow tier.

#[path = "../support/mod.rs"]
mod support;

mod backlog;
mod bad_input;
mod caches;
mod driver_calls;
mod environment;
mod error_fields;
mod events;
mod exit;
mod failures;
mod footprint;
mod foreign;
mod fusion;
mod graphs;
mod guards;
mod intel_gpus;
mod lending;
mod migration;
mod native;
mod ordering;
mod printing;
mod random_orders;
mod random_recordings;
mod ranges;
mod release;
mod threads;
mod tools;
mod usm;
mod usm_races;
mod views;
