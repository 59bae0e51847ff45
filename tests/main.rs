mod builtins;
mod cli;
mod conformance;
mod generator;
mod performance;
mod support;
