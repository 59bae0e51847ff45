mod builtins;
mod cli;
mod conformance;
mod generator;
mod libdevice;
mod performance;
mod support;
