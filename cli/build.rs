//! Shortens the start of a release build, as loading and paging in code is much of a command's few milliseconds.

use std::env::var;
use std::path::Path;

const ORDER: &str = "cli/link_order.ld";

fn main() {
    println!("cargo::rerun-if-changed={ORDER}");
    let is = |name: &str, value: &str| var(name).is_ok_and(|found| found == value);
    // A linker of the user's choice, such as mold or gold, may not read the script.
    let has_own_linker =
        var("RUSTC_LINKER").is_ok() || var("CARGO_ENCODED_RUSTFLAGS").is_ok_and(|flags| flags.contains("link"));
    if is("PROFILE", "release") && is("TARGET", "x86_64-unknown-linux-gnu") && !has_own_linker {
        // The code that everyday commands run goes into one place.
        let script = Path::new(env!("CARGO_MANIFEST_DIR")).join(ORDER);
        println!("cargo::rustc-link-arg-bins=-T{}", script.display());
        // Linux maps a file in aligned pieces of 64 KB.
        println!("cargo::rustc-link-arg-bins=-Wl,-z,max-page-size=0x10000");
        // With GCC's unwinder linked in, there is one shared library less to load.
        println!("cargo::rustc-link-lib=static:-bundle=gcc_eh");
    }
}
