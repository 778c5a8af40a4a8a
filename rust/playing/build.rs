fn main() {
    println!("cargo::rerun-if-changed=web_unwind.c");
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|system| system == "emscripten") {
        println!("cargo::rustc-link-arg={}/web_unwind.c", env!("CARGO_MANIFEST_DIR"));
    }
}
