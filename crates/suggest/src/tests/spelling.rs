//! How a class is written, and what is imported for it.

use suggest_engine::types::Types;

use super::project;
use crate::spelling::Speller;

/// Spells a class at the first statement of the first file, as `spelling` or `spelling; import`.
/// `class` is resolved in the file at `path`.
fn spell(files: &[(&str, &str)], (path, class): (&str, &str)) -> String {
    let project = project(files);
    let file = project.file(files[0].0).unwrap();
    let class = Types::new(&project, file)
        .get(project.file(path).unwrap(), class)
        .unwrap();
    let spelling = Speller::new(&project, file, &file.statements()[0])
        .spell(&class)
        .unwrap();
    Vec::from_iter([spelling.written].into_iter().chain(spelling.import)).join("; ")
}

fn guarded(opening: &str) -> String {
    format!("{opening}\ndef f():\n    try: g()\n    except: pass\n")
}

#[test]
fn a_librarys_class_follows_the_files_imports() {
    let json = "json.JSONDecodeError";
    for (opening, class, expected) in [
        ("", json, "json.JSONDecodeError; import json"),
        ("import json as j", json, "j.JSONDecodeError"),
        (
            "from json import loads",
            json,
            "JSONDecodeError; from json import JSONDecodeError",
        ),
        (
            "from json.decoder import JSONDecodeError as Bad",
            json,
            "Bad",
        ),
        (
            "json = 1",
            json,
            "JSONDecodeError; from json import JSONDecodeError",
        ),
        (
            "def h():\n    import json",
            json,
            "json.JSONDecodeError; import json",
        ),
        (
            "if TYPE_CHECKING:\n    import json",
            json,
            "JSONDecodeError; from json import JSONDecodeError",
        ),
        (
            "import urllib.request",
            "urllib.error.URLError",
            "urllib.error.URLError; import urllib.error",
        ),
        (
            "import importlib",
            "importlib.metadata.PackageNotFoundError",
            "importlib.metadata.PackageNotFoundError; import importlib.metadata",
        ),
        (
            "import numpy as np",
            "numpy.linalg.LinAlgError",
            "np.linalg.LinAlgError",
        ),
        (
            "from PIL import Image",
            "PIL.UnidentifiedImageError",
            "UnidentifiedImageError; from PIL import UnidentifiedImageError",
        ),
        (
            "from requests import get",
            "requests.ConnectionError",
            "requests.ConnectionError; import requests",
        ),
        (
            "from requests import ConnectionError",
            "ConnectionError",
            "builtins.ConnectionError; import builtins",
        ),
    ] {
        assert_eq!(
            spell(&[("a.py", &guarded(opening))], ("a.py", class)),
            expected
        );
    }
}

#[test]
fn no_name_is_written_that_may_be_unbound_or_shadowed() {
    let statement = "\n    try: g()\n    except: pass\n";
    let anew = "BadZipFile; from zipfile import BadZipFile";
    for (before, after, expected) in [
        ("import zipfile\ndef f():", "", "zipfile.BadZipFile"),
        ("def f():\n    import zipfile", "", "zipfile.BadZipFile"),
        ("if a:\n  import zipfile\n  if b:", "", "zipfile.BadZipFile"),
        ("if a: import zipfile\ndef f():", "", anew),
        ("def f():", "f()\nimport zipfile", anew),
        ("def f():", "    import zipfile", anew),
        ("def f():\n    if a: import zipfile", "", anew),
        ("def f(zipfile):", "", anew),
        ("import zipfile\ndef f():", "    zipfile = 1", anew),
        ("import zipfile\ndef e(zipfile):\n  def f():", "", anew),
        ("import zipfile\nzipfile = 1\ndef f():", "", anew),
    ] {
        let text = [before, statement, after].concat();
        let found = spell(&[("a.py", &text)], ("a.py", "zipfile.BadZipFile"));
        assert_eq!(found, expected, "{text}");
    }
    let text = format!("def f(KeyError):{statement}");
    let found = spell(&[("a.py", &text)], ("a.py", "KeyError"));
    assert_eq!(found, "builtins.KeyError; import builtins");
}

#[test]
fn a_projects_class_is_imported_as_that_file_could() {
    let class = "class Bad(Exception): pass\ndef other(): pass";
    for (path, opening, expected) in [
        ("src/pkg/a.py", "", "Bad; from pkg.errors import Bad"),
        (
            "src/pkg/a.py",
            "from .errors import other",
            "Bad; from .errors import Bad",
        ),
        ("src/pkg/a.py", "from . import errors", "errors.Bad"),
        ("src/pkg/a.py", "from .errors import *", "Bad"),
        ("tests/a.py", "import pkg.errors", "pkg.errors.Bad"),
        (
            "tests/a.py",
            "class Bad: pass",
            "pkg_errors_Bad; from pkg.errors import Bad as pkg_errors_Bad",
        ),
    ] {
        let text = guarded(opening);
        let files = [
            (path, text.as_str()),
            ("src/pkg/__init__.py", ""),
            ("src/pkg/errors.py", class),
        ];
        assert_eq!(
            spell(&files, ("src/pkg/errors.py", "src.pkg.errors.Bad")),
            expected
        );
    }
    let text = guarded("");
    let scripts = [
        ("run/a.py", text.as_str()),
        ("run/util.py", class),
        ("else/util.py", class),
    ];
    assert_eq!(
        spell(&scripts, ("run/a.py", "util.Bad")),
        "Bad; from util import Bad"
    );
}

#[test]
fn a_class_imported_only_for_types_keeps_its_name() {
    let own = guarded("if TYPE_CHECKING:\n    from b import Bad");
    let files = [
        ("a.py", own.as_str()),
        ("b.py", "class Bad(Exception): pass"),
    ];
    assert_eq!(spell(&files, ("b.py", "b.Bad")), "Bad; from b import Bad");
}

#[test]
fn a_file_with_too_many_imports_is_refused_with_a_message() {
    let outcome = |imports| {
        let text = "import a\n".repeat(imports) + "try: int(s)\nexcept: pass\n";
        let project = super::project(&[("m.py", &text)]);
        let problems = project.file("m.py").unwrap().problems().len();
        (
            super::advice(&[("m.py", &text)]).suggestions.is_empty(),
            problems,
        )
    };
    assert_eq!([outcome(10_000), outcome(10_001)], [(false, 0), (true, 1)]);
}

#[test]
fn a_statement_with_too_many_handlers_is_refused_with_a_message() {
    let outcome = |handlers| {
        let text = "try: int(s)\n".to_owned() + &"except KeyError: pass\n".repeat(handlers);
        let project = super::project(&[("m.py", &text)]);
        let problems = project.file("m.py").unwrap().problems().len();
        (
            super::advice(&[("m.py", &text)]).suggestions.is_empty(),
            problems,
        )
    };
    assert_eq!([outcome(200), outcome(201)], [(false, 0), (true, 1)]);
}
