use super::*;
use crate::views::Views;

/// Describes each act of the last try statement: an operation as `<name>`, and a callback as `?name`.
fn acts(source: &str) -> String {
    let (mut statements, _) = Digest::of_text("pkg/mod.py", source).try_statements();
    let acts = statements.pop().expect(source).acts.into_iter();
    let described = acts.map(|act| match act.kind {
        ActKind::Operation(_) => format!("<{}>", act.name),
        ActKind::Callback => format!("?{}", act.name),
        ActKind::Raise => format!("raise {}", act.name),
        _ => act.name.into(),
    });
    Vec::from_iter(described).join(" ")
}

/// Puts a body into a method, after some other statements of that method.
fn in_method(before: &str, body: &str) -> String {
    format!(
        "import json as js, queue, collections\n\
         class Store(queue.Queue):\n  names: list[str]\n  def __init__(self):\n    self.cache = {{}}\n    self.cache = None\n\
         \x20 def get(self, a, b: dict, f):\n    {before}\n    try: {body}\n    except: pass\n"
    )
}

#[test]
fn calls_are_resolved_through_imports_scopes_and_types() {
    for (before, body, expected) in [
        ("", "js.loads(a).keys()", "json.loads .keys"),
        ("", "open(a); Store()", "open pkg.mod.Store"),
        ("", "f(a); a[0](b); a.on_hook()", "?f <[index]> ? ?on_hook"),
        ("", "a.run(*args, **kwargs)", "?run"),
        ("", "self.put(a)", "pkg.mod.Store.put"),
        ("", "super().get(*args)", "super queue.Queue.get"),
        ("", "super(Store, self).get()", "super queue.Queue.get"),
        ("q = queue.Queue(); r = q", "r.get()", "queue.Queue.get"),
        ("with open(a) as file: pass", "file.read()", "open.read"),
        ("import yaml as js", "js.load(a)", "yaml.load"),
        ("", "[open(a) for open in b]", "?open"),
        ("", "f = lambda js: js.loads()", ".loads"),
        ("", "print(f'{int(a)} {a.b}')", "print int"),
        ("", "int(a * 2)", "round"),
        (
            "",
            "raise js.Bad(str(a)).with_traceback(b)",
            "raise json.Bad",
        ),
    ] {
        assert_eq!(acts(&in_method(before, body)), expected, "{body}");
    }
}

#[test]
fn operations_are_told_apart() {
    for (before, body, expected) in [
        ("", "a['k']; b[a]; self.cache[a]", "<[key]> <[key]> <[key]>"),
        ("", "a[-1]; self.names[a]", "<[index]> <[index]>"),
        ("", "a.split()[b]", ".split <[index]>"),
        ("", "a[b]; a[b] += 1; del a[b]", "<[]> <[]> <[]>"),
        (
            "",
            "a[1:]; a[:, 0]; a[b] = a.c = 1; a[0], a[1] = b",
            "<unpack>",
        ),
        ("c: dict = collections.defaultdict(int)", "c[a]", ""),
        ("", "c: list[a[0]] = a.b", "<attribute>"),
        ("", "unicode; c = basestring; c = a", "<name> <name>"),
        (
            "",
            "a / len(b); a // b; (a + 1) / b",
            "<ratio> round <ratio> <ratio>",
        ),
        ("", "a / b; a /= b", "<divide> <divide>"),
        ("", "a / 2; a / 'c' / b; '%s' % a", ""),
        (
            "",
            "import c; assert a; yield a",
            "<import> <assert> ?yield",
        ),
        ("", "a.fit(b, epochs=2); a.train()", "<run> .fit .train"),
    ] {
        assert_eq!(acts(&in_method(before, body)), expected, "{body}");
    }
}

#[test]
fn every_kind_of_header_is_read() {
    let source = "try:\n  @a()\n  def f(): z()\n  if (n := b()): pass\n  elif c(): pass\n  while d(): pass\n\
        \x20 match e(), 1:\n    case Point(x) if g():\n      pass\n    case _: j()\n  for y in h(): pass\n  with i(): pass\nexcept: pass\n";
    assert_eq!(acts(source), "a b c d e g j h i");
}

#[test]
fn a_statement_that_does_not_parse_costs_only_itself() {
    for (body, expected) in [
        ("print 'size', int(a), 10L", "print int"),
        ("raise IOError, 'gone'", "raise OSError"),
        (r#"open(f"{a["path"]}")"#, "open ?"),
        ("int(a); c = a. ; float(a)", "int ? float"),
    ] {
        assert_eq!(acts(&in_method("", body)), expected, "{body}");
    }
    // A variable still hides a built-in, though its value cannot be read.
    assert_eq!(acts(&in_method("open = a +", "open(a)")), "?open");
}

#[test]
fn an_act_has_the_line_of_its_name() {
    let source = "try:\n  (a\n    .b(1,\n       c())\n    .d())\nexcept: pass\n";
    let (statements, _) = Digest::of_text("a.py", source).try_statements();
    let lines = Vec::from_iter(statements[0].acts.iter().map(|act| (&*act.name, act.line)));
    assert_eq!(lines, [("a.b", 3), ("c", 4), (".d", 5)]);
}

#[test]
fn deep_and_long_code_does_not_overflow_the_stack() {
    for count in [150, 650, 990, 1990, 50_000] {
        let many = |text: &str| text.repeat(count);
        for deep in [
            many("-") + "a",
            many("a / ") + "a",
            String::from("a") + &many(".b"),
            String::from("a") + &many("()"),
            String::from("a") + &many("[0]"),
            many("lambda: ") + "a",
            many("[") + &many("]"),
            format!("f'{{{}a}}'", many("-")),
            many("9"),
        ] {
            let source = format!(
                "x = {deep}\n{}try: x.y({deep}); int(x)\nexcept: pass\n",
                many("x = x.next()\n")
            );
            let digest = Digest::of_text("a.py", &source);
            let (statements, _) = digest.try_statements();
            assert_eq!(statements.len(), 1);
            assert!(statements[0].acts.len() <= 2000);
            Views::in_file(&digest, &statements[0]);
        }
    }
}

#[test]
fn imports_are_read_with_their_reach() {
    let source = "import a.b, c.d as e\nfrom .. import f\nif TYPE_CHECKING:\n  from .g import h as i\n\
        def j():\n  try: from k import *\n  except ImportError: import l\n";
    let digest = Digest::of_text("top/pkg/mod.py", source);
    let imports = Vec::from_iter(digest.imports().all());
    let read = imports
        .iter()
        .map(|import| format!("{} {} {}", import.name, import.path, import.source));
    assert_eq!(
        Vec::from_iter(read),
        [
            "a a a.b",
            "e c.d c.d",
            "f top.f ..",
            "i top.pkg.g.h .g",
            "* k k"
        ]
    );
    assert!(imports[2].is_global && imports[3].reach.is_empty() && imports[4].is_optional);
    assert_eq!(
        digest
            .imports()
            .leading_to("c.d.Error")
            .next()
            .unwrap()
            .name,
        "e"
    );
    assert_eq!(digest.imports_near(0).of_package("k").count(), 0);
    assert_eq!(
        digest
            .imports_near(imports[4].reach.start)
            .of_package("k")
            .count(),
        1
    );
    assert!(digest.defines_global("j") && !digest.defines_global("f"));
}

#[test]
fn mentions_are_those_outside_handlers() {
    let text = "# KeyError\ndef f():\n    'IOError, not MyKeyError'\n    try: g()  # EOFError\n    # TypeError\n    except TypeError:\n        raise TypeError\n        # TypeError\n    raise StopIteration\n";
    let digest = Digest::of_text("a.py", text);
    let found = digest
        .mentions()
        .iter()
        .map(|mention| (mention.class, mention.is_remark));
    assert_eq!(
        Vec::from_iter(found),
        [
            ("KeyError", true),
            ("OSError", false),
            ("EOFError", true),
            ("StopIteration", false)
        ]
    );
}

#[test]
fn only_numbers_are_sure_to_be_divided() {
    for (expression, expected) in [
        ("a / len(b)", Some(Operation::Ratio)),
        ("a['x'] / (a['x'] + b)", Some(Operation::Ratio)),
        ("a // b", Some(Operation::Ratio)),
        ("1 / b", Some(Operation::Ratio)),
        ("count % b", Some(Operation::Ratio)),
        ("a / b.files", Some(Operation::Divide)),
        ("array / len(b)", Some(Operation::Divide)),
        ("path / a", None),
        ("Path(a) / b", None),
        ("a / (b + '.txt')", None),
        ("a / 'x'", None),
        ("a / 2", None),
        ("a % b", None),
        ("/ a", None),
    ] {
        let text = format!(
            "import numpy\nfrom pathlib import Path\ndef f(a, b, count: int, path: Path, array: numpy.ndarray):\n    try: {expression}\n    except: pass\n"
        );
        let (statements, _) = Digest::of_text("a.py", &text).try_statements();
        let does = |&operation: &Operation| statements[0].acts.iter().any(|act| act.is(operation));
        let division = [Operation::Ratio, Operation::Divide].into_iter().find(does);
        assert_eq!(division, expected, "{expression}");
    }
}

#[test]
fn code_that_is_not_parsed_is_never_taken_to_be_harmless() {
    for (statement, expected) in [
        (r#"z = f"{run(x, "a")}""#, "int ?"),
        ("z = t'{run(x)}'", "int ?"),
        ("print f'{run(x)}'", "int print ?"),
        ("z = run(x", "int ?"),
        ("z = run(x) +", "int ?"),
        ("print 'a {b}', f'c'", "int print"),
    ] {
        let source = format!("try:\n  int(x)\n  {statement}\nexcept: pass\n");
        assert_eq!(acts(&source), expected, "{statement}");
    }
}

#[test]
fn an_import_for_type_checkers_is_known_by_its_condition() {
    for (header, runs) in [
        ("if TYPE_CHECKING :", false),
        ("if (t.TYPE_CHECKING or False):", false),
        ("if not t.TYPE_CHECKING:", true),
        ("if NOT_TYPE_CHECKING:", true),
        ("if TYPE_CHECKING:\n  if a: pass\nelse:", true),
        ("if not TYPE_CHECKING:\n  if a: pass\nelse:", false),
    ] {
        let digest = Digest::of_text("a.py", &format!("{header}\n  import b\n"));
        let import = digest.imports().all().next().unwrap();
        assert_eq!(!import.reach.is_empty(), runs, "{header}");
    }
}

#[test]
fn a_function_has_hidden_callers_only_if_its_own_name_is_used_as_a_value() {
    let has_hidden_callers = |usage: &str| {
        Digest::of_text("m.py", &format!("def load(path): pass\n{usage}"))
            .may_have_hidden_callers(0)
    };
    for usage in [
        "map(load, paths)",
        "run(self.load)",
        "steps = [load]",
        "read = load",
    ] {
        assert!(has_hidden_callers(usage), "{usage}");
    }
    for usage in ["load(path)", "send(payload)", "map(re_load, paths)"] {
        assert!(!has_hidden_callers(usage), "{usage}");
    }
}

#[test]
fn environment_variables_are_set_by_assignment_or_by_default() {
    let text = "os.environ['A'] = '1'\nos.environ.setdefault(\"B\", '1')\nos.environ['C'] == '1'\nos.environ['D']\n";
    let digest = Digest::of_text("m.py", text);
    let are_set = ["A", "B", "C", "D"].map(|name| digest.sets_environment_variable(name));
    assert_eq!(are_set, [true, true, false, false]);
}
