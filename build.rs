//! Has the linker put the functions that every session runs side by side.
//!
//! Linux maps code in 64 KiB at a time. Scattered, those functions would bring nearly the whole binary into memory.

use std::path::Path;
use std::{env, fs, io};

/// Written by `benches/hot_functions.py`. A name that is missing or out of date costs only memory.
const LIST: &str = "benches/hot-functions.txt";

fn main() -> io::Result<()> {
    println!("cargo::rerun-if-changed={LIST}");
    let var = |name| env::var(name).unwrap_or_default();
    // The default linkers read this kind of script. Some others, such as mold and gold, do not.
    let chooses_linker = !var("RUSTC_LINKER").is_empty() || var("CARGO_ENCODED_RUSTFLAGS").contains("link");
    if var("PROFILE") != "release" || !var("TARGET").ends_with("-linux-gnu") || chooses_linker {
        return Ok(());
    }
    let sections: String = fs::read_to_string(LIST)?.lines().map(|name| format!(".text.{name}\n")).collect();
    let script = Path::new(&var("OUT_DIR")).join("hot.ld");
    fs::write(&script, format!("SECTIONS {{ .text.hot : {{ *(\n{sections}) }} }} INSERT AFTER .text;\n"))?;
    println!("cargo::rustc-link-arg-bins=-T{}", script.display());
    Ok(())
}
