fn main() {
    // A release build embeds the web app, so it must notice new files. A debug build reads them from disk.
    let embeds = std::env::var_os("CARGO_CFG_DEBUG_ASSERTIONS").is_none();
    println!("cargo::rerun-if-changed={}", if embeds { "../../web/dist" } else { "build.rs" });
}
