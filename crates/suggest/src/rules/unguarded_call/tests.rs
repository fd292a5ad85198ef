use suggest_engine::{File, Project};

use crate::rules::TextContext;

fn is_reported(code: &str) -> bool {
    let text = &format!(
        "import os, pandas, yaml\nfrom PIL import Image, UnidentifiedImageError\n{code}\n"
    );
    let project = &Project::from_iter([File::of_text("a.py", text)]);
    let file = project.file("a.py").unwrap();
    !super::check(&TextContext {
        project,
        file,
        cell: None,
        text,
    })
    .is_empty()
}

#[test]
fn text_is_a_cache_if_it_is_named_so_or_written_nearby() {
    for (function, read, rest, expected) in [
        ("cached", "yaml.safe_load(open(p))", "pass", true),
        ("f", "yaml.safe_load(open(p))", "pass", false),
        ("f", "pandas.read_csv(p)", "build().to_csv(p)", true),
        ("f", "pandas.read_csv(p)", "build().to_csv(q)", false),
    ] {
        let code =
            format!("def {function}(p, q):\n  if os.path.exists(p):\n    return {read}\n  {rest}");
        assert_eq!(is_reported(&code), expected, "{code}");
    }
}

#[test]
fn the_lines_that_an_earlier_run_wrote_may_end_in_half_a_line() {
    let reported = ["output", "questions"].map(|name| {
        is_reported(&format!(
            "import json\nif os.path.exists({name}):\n  for line in open({name}):\n    rows.append(json.loads(line))"
        ))
    });
    assert_eq!(reported, [true, false]);
}

#[test]
fn a_loader_with_a_try_of_its_own_is_left_to_the_other_rules() {
    for (clause, expected) in [
        ("except UnidentifiedImageError", false),
        ("except KeyError", false),
        ("except KeyboardInterrupt", true),
        ("finally", true),
    ] {
        let code = format!("for p in paths:\n  try: Image.open(p)\n  {clause}: pass");
        assert_eq!(is_reported(&code), expected, "{code}");
    }
}
