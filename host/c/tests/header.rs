//! The header is kept in the repository, so that reading it needs no build.

use std::path::Path;
use std::{env, fs};

#[test]
fn the_header_is_that_of_the_source() {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR"));
    let config = cbindgen::Config::from_file(folder.join("cbindgen.toml")).unwrap();
    let builder = cbindgen::Builder::new()
        .with_config(config)
        .with_src(folder.join("src/lib.rs"));
    let (mut generated, path) = (Vec::new(), folder.join("include/pulsegate.h"));
    builder.generate().unwrap().write(&mut generated);
    if env::var("INSTA_UPDATE").is_ok_and(|mode| mode == "always") {
        fs::write(&path, &generated).unwrap();
    }
    assert!(
        fs::read(&path).unwrap() == generated,
        "run this test with INSTA_UPDATE=always"
    );
}
