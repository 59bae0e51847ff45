//! Rebuilds the binary when an embedded file is added, changed or removed.

fn main() {
    println!("cargo::rerun-if-changed=specs");
    println!("cargo::rerun-if-changed=generator/device/simulated");
}
