//! The manual's links.

use std::fs;
use std::path::PathBuf;

use regex::Regex;

#[test]
fn every_link_to_a_file_leads_somewhere() {
    let link = Regex::new(r#"(?:\]\(|src=")([^)"\#:]+)[)"\#]"#).unwrap();
    let pages = fs::read_dir("docs")
        .unwrap()
        .map(|page| page.unwrap().path());
    let mut links = 0;
    for page in pages.chain([PathBuf::from("README.md")]) {
        for found in link.captures_iter(&fs::read_to_string(&page).unwrap()) {
            let target = page.with_file_name(&found[1]);
            assert!(target.exists(), "{page:?} links to {target:?}");
            links += 1;
        }
    }
    assert!(links > 20);
}
