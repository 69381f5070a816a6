//! Tells CPU architects how wrong a hardware profiler is, and why.

#[allow(dead_code)]
mod workloads;
