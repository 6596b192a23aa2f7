//! Keeps the library loaded after `dlclose`. Its engines would otherwise be lost, with all of their memory, and they cannot
//! be dropped then, because the same hook runs at exit, when a driver may be gone.

fn main() {
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "linux" || system == "android") {
        println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    }
}
