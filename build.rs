//! Has the linker put the functions that every session runs side by side.
//!
//! The kernel maps code 64 kB at a time. Spread over the binary, these few would bring nearly all of it into memory.

use std::path::{Path, PathBuf};
use std::process::Command;
use std::{env, fs, io};

/// `benches/hot_functions.py` writes it. A name that is out of date is only passed over.
const LIST: &str = "src/hot_functions.txt";

/// lld and GNU ld take the script, but mold and gold do not. Only a try tells which one the user has set up.
fn linker_takes(flag: &str, folder: &Path) -> io::Result<bool> {
    let variable = |name| env::var(name).unwrap_or_default();
    let source = folder.join("empty.rs");
    fs::write(&source, "fn main() {}")?;
    let mut rustc = Command::new(variable("RUSTC"));
    rustc.arg(source).arg("--out-dir").arg(folder).args(["--target", &variable("TARGET")]);
    rustc.args(variable("CARGO_ENCODED_RUSTFLAGS").split_terminator('\x1f'));
    if let Ok(linker) = env::var("RUSTC_LINKER") {
        rustc.arg(format!("-Clinker={linker}"));
    }
    Ok(rustc.arg(format!("-Clink-arg={flag}")).status()?.success())
}

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed={LIST}");
    let is = |name: &str, value: &str| env::var(name).is_ok_and(|own| own == value);
    if !is("PROFILE", "release") || !is("CARGO_CFG_TARGET_OS", "linux") {
        return Ok(());
    }
    let mut script = String::from("SECTIONS { .text.hot : {\n");
    for name in fs::read_to_string(LIST)?.lines().filter(|line| !line.starts_with('#')) {
        script += &format!("*(.text.{name} .text.unlikely.{name})\n");
    }
    script += "} } INSERT BEFORE .text;\n";
    let folder = PathBuf::from(env::var_os("OUT_DIR").unwrap_or_default());
    let path = folder.join("hot_functions.ld");
    fs::write(&path, script)?;
    let flag = format!("-T{}", path.display());
    if linker_takes(&flag, &folder).unwrap_or(false) {
        println!("cargo::rustc-link-arg-bins={flag}");
    }
    Ok(())
}
