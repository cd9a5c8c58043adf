//! Builds the library that parks warm tools, which the executable embeds, and sets link options.

use std::env;
use std::path::Path;
use std::process::Command;

const ROOT: &str = "src/process/warm/library.rs";

fn main() {
    println!("cargo::rustc-check-cfg=cfg(warm_tools)");
    for source in [ROOT, "src/process/warm/preload", "src/process/warm/protocol.rs"] {
        println!("cargo::rerun-if-changed={source}");
    }
    let given = |name: &str| env::var(name).unwrap_or_default();
    let target = given("TARGET");
    if target == "x86_64-unknown-linux-gnu" {
        // Relocating the executable is a fifth of a small FileCheck run. A random address protects
        // nothing in a program whose inputs are commands to run.
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
    let is_supported = target.ends_with("-linux-gnu")
        && matches!(&*given("CARGO_CFG_TARGET_ARCH"), "x86_64" | "aarch64");
    if !is_supported {
        return;
    }
    // The caller's flags are left out: the library must not be instrumented or linked statically.
    let mut rustc = Command::new(given("RUSTC"));
    rustc.args([ROOT, "--edition=2024", "--crate-type=cdylib", "--target", &target]);
    rustc.args(["-Copt-level=2", "-Cpanic=abort", "-Clto", "-Cstrip=symbols"]);
    rustc.arg("-Clink-arg=-Wl,-z,initfirst,-z,defs");
    rustc.args(env::var("RUSTC_LINKER").map(|linker| format!("-Clinker={linker}")));
    rustc.arg("-o").arg(Path::new(&given("OUT_DIR")).join("preload.so"));
    assert!(rustc.status().is_ok_and(|status| status.success()), "cannot build {ROOT}");
    println!("cargo::rustc-cfg=warm_tools");
}
