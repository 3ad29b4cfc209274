//! The runtime, through the public API, on every device. `--ignored` runs the slow tier.

#[path = "../support/mod.rs"]
mod support;

mod backlog;
mod bad_input;
mod caches;
mod environment;
mod error_fields;
mod events;
mod exit;
mod failures;
mod footprint;
mod foreign;
mod guards;
mod intel_gpus;
mod migration;
mod native;
mod ordering;
mod printing;
mod random_graphs;
mod ranges;
mod release;
mod threads;
mod tools;
mod usm;
mod usm_races;
mod views;
