mod builtins;
mod cli;
mod compiler;
mod conformance;
mod generator;
mod libdevice;
mod performance;
mod support;
