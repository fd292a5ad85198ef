//! The tests rank every class alike, so that only the rule decides.

use suggest_engine::{File, Project};

use super::RULE;
use crate::advice::Advice;
use crate::fix::Safety;

const CLASSES: &str = "AssertionError AttributeError EOFError ImportError IndexError KeyError \
    KeyboardInterrupt LookupError NameError OSError OverflowError TypeError UnicodeDecodeError ValueError \
    ZeroDivisionError json.JSONDecodeError subprocess.CalledProcessError subprocess.TimeoutExpired";

/// Describes the fix of the first file's last try statement, or returns nothing if there is no
/// finding. The description of an unsafe fix ends in `?`.
fn fix_in(files: &[(&str, &str)]) -> String {
    let project = Project::from_iter(files.iter().map(|(path, text)| File::of_text(path, text)));
    let file = project.file(files[0].0).unwrap();
    let scores = CLASSES.split(' ').map(|name| (name.into(), 0.5)).collect();
    let advice = Advice::from_scores(&project, file, file.statements().last().unwrap(), scores);
    let findings = advice.findings(0.0).filter(|finding| *finding.rule == RULE);
    String::from_iter(findings.map(|finding| {
        let is_safe = finding.fix.as_ref().unwrap().safety == Safety::Safe;
        let mut types = Vec::from_iter(finding.types.iter().map(|class| &*class.exception));
        types.sort_unstable();
        types.join(" ") + if is_safe { "" } else { "?" }
    }))
}

/// `before` leads up to the statement, and `handler` is what follows the word `except`.
fn fix_of(before: &str, body: &str, handler: &str) -> String {
    let code = format!(
        "import acme, ast, json, logging, os, pickle, re, subprocess, sys\nfrom pathlib import Path\n\
         log = logging.getLogger()\n\
         def f(x, y, s: str, n: int, d: dict, items: list, maybe=None):\n    {before}\n\
         \x20   try:\n        {body}\n    except {handler}\n"
    );
    fix_in(&[("a.py", &code)])
}

#[track_caller]
fn assert_fixes(cases: &[(&str, &str, &str)]) {
    let found = cases
        .iter()
        .map(|&(before, body, expected)| (body, expected, fix_of(before, body, ": pass")));
    let wrong = Vec::from_iter(found.filter(|(_, expected, found)| expected != found));
    assert!(wrong.is_empty(), "{wrong:#?}");
}

#[test]
fn the_types_follow_what_is_known_of_each_value() {
    assert_fixes(&[
        ("", "return int(s)", "ValueError"),
        ("", "return int(x)", "OverflowError TypeError ValueError?"),
        ("", "return int(float(s))", "OverflowError ValueError"),
        ("", "return float(x)", "TypeError ValueError?"),
        ("", "return int(x.strip())", "AttributeError ValueError?"),
        ("", "return int(os.getenv(s))", "TypeError ValueError?"),
        ("", "return int(os.getenv(s, '1'))", "ValueError"),
        ("", "return int(os.environ[s])", "KeyError ValueError"),
        ("", "return int(s.split(',')[0])", "ValueError"),
        ("", "return int(s.split(',')[1])", "IndexError ValueError"),
        ("", "a, b = s.split(',')", "ValueError"),
        (
            "",
            "return int(re.search('(.)', s).group(1))",
            "AttributeError ValueError?",
        ),
        (
            "",
            r"return int(re.search(r'(\d+)', s).group(1))",
            "AttributeError?",
        ),
        ("", "return json.loads(s)", "json.JSONDecodeError"),
        (
            "",
            "return json.loads(s)['a']",
            "KeyError TypeError json.JSONDecodeError?",
        ),
        (
            "",
            "return json.loads(s).get('a')",
            "AttributeError json.JSONDecodeError?",
        ),
        ("", "return json.load(open(s))", "OSError ValueError"),
        ("", "return open(s).read()", "OSError UnicodeDecodeError"),
        ("", "return open(s, 'rb').read()", "OSError"),
        (
            "",
            "return [line for line in open(s)]",
            "OSError UnicodeDecodeError",
        ),
        ("", "Path(s).unlink(); log.info('gone')", "OSError"),
        ("", "os.remove(x)", "OSError?"),
        ("", "os.remove(maybe)", "OSError TypeError?"),
        ("", "return d[s]", "KeyError"),
        ("", "return x['a']", "LookupError TypeError?"),
        ("", "return sum(x) / len(x)", "TypeError ZeroDivisionError?"),
        ("", "return json.loads(x)", "TypeError ValueError?"),
        ("", "return input()", "EOFError KeyboardInterrupt"),
    ]);
    assert_eq!(fix_of("", "return input()", "Exception: pass"), "EOFError");
}

#[test]
fn every_assignment_that_may_reach_a_variable_counts() {
    assert_fixes(&[
        ("x = s.strip()", "return int(x)", "ValueError"),
        ("if n: x = s", "return int(x)", ""),
        ("if n: s = None", "return int(s)", "TypeError ValueError?"),
        (
            "try: s = s.strip()\n    except: s = None",
            "return int(s)",
            "TypeError ValueError?",
        ),
        ("if n: z = s", "return int(z)", ""),
        ("if n: pass\n    else: z = s", "return int(z)", ""),
        (
            "if n: z = s\n    elif x: pass\n    else: z = s",
            "return int(z)",
            "",
        ),
        (
            "if n: return\n    else: z = s",
            "return int(z)",
            "ValueError",
        ),
        ("s = s['text']", "return int(s)", "ValueError?"),
        (
            "if n: z = s\n    else: z = 'a'",
            "return int(z)",
            "ValueError",
        ),
        (
            "if not isinstance(x, str): return",
            "return int(x)",
            "ValueError",
        ),
        (
            "if not isinstance(x, str): return\n    x = y",
            "return int(x)",
            "",
        ),
        ("if maybe is None: return", "os.remove(maybe)", "OSError?"),
        ("f(os.getenv('A'))", "os.remove(x)", "OSError TypeError?"),
        (
            "z = (acme.read(a) for a in items)",
            "return int(list(z)[0])",
            "",
        ),
    ]);
}

#[test]
fn a_type_that_rests_only_on_our_ignorance_of_a_familiar_value_silences_the_rule() {
    assert_fixes(&[
        (
            "z = acme.find()",
            "return float(z)",
            "TypeError ValueError?",
        ),
        ("z = acme.find(); z.strip()", "return float(z)", ""),
        ("if x == 'none': return", "return float(x)", ""),
        (
            "z = os.getenv(s)\n    if z in (None, ''): return",
            "return float(z)",
            "",
        ),
        ("acme.check(y)", "return float(x)", "TypeError ValueError?"),
        ("x['a'] += 1", "return x['b']", ""),
        ("if x.endswith('.tmp'): pass", "os.remove(x)", "OSError?"),
    ]);
}

#[test]
fn a_type_that_the_model_did_not_rank_is_still_part_of_the_fix() {
    let code = "def f(x):\n    try: return float(x)\n    except: pass\n";
    let project = Project::from_iter([File::of_text("a.py", code)]);
    let file = project.file("a.py").unwrap();
    let scores = vec![("ValueError".into(), 0.9)];
    let advice = Advice::from_scores(&project, file, &file.statements()[0], scores);
    let finding = advice.findings(0.0).next().unwrap();
    assert_eq!(
        finding.message,
        "catch `ValueError` and `TypeError` instead of everything"
    );
}

#[test]
fn guards_and_arguments_take_types_away() {
    assert_fixes(&[
        ("", "if s in d: return d[s]", ""),
        ("", "if s in d: return float(d[s])", "TypeError ValueError?"),
        ("if s not in d: return", "return d[s]", ""),
        (
            "if s not in d: return\n    d.clear()",
            "return d[s]",
            "KeyError",
        ),
        ("", "d[s] = 1", ""),
        ("", "return 1 / n", "ZeroDivisionError"),
        ("", "return 1 / n if n else 0", ""),
        ("", "subprocess.run([s])", "OSError?"),
        ("", "subprocess.run(s, shell=True)", ""),
        (
            "",
            "subprocess.check_output('git rev-parse HEAD', shell=True).decode()",
            "subprocess.CalledProcessError?",
        ),
        (
            "",
            "subprocess.check_output('git diff', shell=True).decode()",
            "UnicodeDecodeError subprocess.CalledProcessError?",
        ),
        (
            "",
            "subprocess.run(s, shell=n, check=n)",
            "OSError subprocess.CalledProcessError?",
        ),
        (
            "",
            "subprocess.check_call(s, shell=True)",
            "subprocess.CalledProcessError?",
        ),
        (
            "",
            "subprocess.run([s], timeout=1)",
            "OSError subprocess.TimeoutExpired?",
        ),
    ]);
}

#[test]
fn one_operation_that_is_not_understood_silences_the_rule() {
    assert_eq!(fix_of("", "int(s); pass", ": pass"), "ValueError");
    for operation in [
        "x + y",
        "x += d[s]",
        "n ** x",
        "x @ y",
        "-x",
        "x < y",
        "x == n",
        "y in x",
        "items.sort()",
        "sorted(items)",
        "sorted(s, key=x)",
        "max(x, y)",
        "list(x)",
        "next(x)",
        "[a for a in x]",
        "a, b = x",
        "z = f'{x:.2f}'",
        "'%d' % x",
        "'{:d}'.format(x)",
        "s.format(x)",
        "'{} {}'.format(s)",
        "'{1}'.format(s)",
        "os.mkdir(s, exist_ok=True)",
        "x[n]",
        "x[1:]",
        "x[s] = 1",
        "x.a = 1",
        "del x",
        "x.info(s)",
        "acme.info(s)",
        "x.append(1)",
        "x.convert('RGB')",
        "x.get(s)",
        "x()",
        "print(*x)",
        "print(s, file=x)",
        "json.loads(s, object_hook=x)",
        "pickle.loads(x)",
        "open(s, 'w').write(s)",
        "x.path",
        "ast.literal_eval(s)",
        "subprocess.check_output(s, encoding=s)",
        "acme.VERSION",
        "await x",
        "raise Exception",
        "\n        with x: pass",
        "\n        while n: pass",
        "\n        for a in x: pass",
    ] {
        assert_eq!(
            fix_of("", &format!("int(s); {operation}"), ": pass"),
            "",
            "{operation}"
        );
    }
}

#[test]
fn a_handler_that_skips_falls_back_or_is_deliberate_is_left_alone() {
    for handler in [
        ": return 0",
        "Exception as e: log.error(f'{e} {d[s]}')",
        ": sys.exit(1)",
    ] {
        assert_eq!(
            fix_of("", "return int(s)", handler),
            "ValueError",
            "{handler}"
        );
    }
    for handler in [
        ": return float(s)",
        ": return d[s]",
        ": return s.split()",
        ": import acme",
        ": raise",
        ": pass  # noqa: E722",
        "KeyError: pass\n    except: pass",
    ] {
        assert_eq!(fix_of("", "return int(s)", handler), "", "{handler}");
    }
    for (header, body, handler, expected) in [
        ("for s in os.listdir():", "int(s)", "pass", ""),
        ("for s in os.listdir():", "os.remove(s)", "continue", ""),
        ("for s in os.listdir():", "os.remove(s)", "pass", "OSError"),
        ("def __getitem__(s: str):", "int(s)", "pass", ""),
        ("def __del__(s: str):", "os.remove(s)", "pass", ""),
    ] {
        let code = format!("import os\n{header}\n  try: {body}\n  except: {handler}\n");
        assert_eq!(fix_in(&[("a.py", &code)]), expected, "{code}");
    }
}

#[test]
fn an_import_is_understood_only_with_the_top_level_of_its_module() {
    for (statement, module, expected) in [
        ("import tomllib", "", "ImportError"),
        ("import acme", "", ""),
        ("import soundfile", "", ""),
        ("import fast", "import os\ndef f(): os.f()", "ImportError?"),
        (
            "import fast",
            "if __name__ == '__main__': run()",
            "ImportError?",
        ),
        (
            "from fast import f",
            "import os\nHOME = os.environ['A']",
            "ImportError KeyError?",
        ),
        ("import fast", "import ctypes\nctypes.CDLL('a.so')", ""),
        ("import fast", "import torch", ""),
        ("import fast", "def f(library=load()): pass", ""),
        ("import fast", "@register\ndef f(): pass", ""),
    ] {
        let code = format!("try: {statement}\nexcept: pass\n");
        assert_eq!(
            fix_in(&[("a.py", &code), ("fast.py", module)]),
            expected,
            "{code}{module}"
        );
    }
}

#[test]
fn a_function_of_the_project_must_be_understood_too() {
    for (body, rest, expected) in [
        ("g(1)", "def g(x):\n  if not x: raise KeyError", "KeyError?"),
        ("g(1)", "def g(x):\n  if not x.ok(): raise KeyError", ""),
        ("g(1)", "@retry\ndef g(x): raise KeyError", ""),
        ("g(1)", "def g(x):\n  if x: g(x)\n  raise KeyError", ""),
        (
            "int(g(1))",
            "def g(x): return None",
            "OverflowError TypeError ValueError?",
        ),
        ("h(g(1))", "def g(x): return\ndef h(s: str): int(s)", ""),
    ] {
        let code = format!("{rest}\ndef f(x):\n  try: {body}\n  except: pass\n");
        assert_eq!(fix_in(&[("a.py", &code)]), expected, "{code}");
    }
}

#[test]
fn only_an_attribute_that_the_class_assigns_is_understood() {
    for (member, expected) in [
        ("def __init__(self): self.path = 'a'", "OSError?"),
        ("def __init__(self): self.path = None", "OSError TypeError?"),
        ("def start(self): self.path = 'a'", ""),
        ("def start(self): pass", ""),
        ("@property\n  def path(self): self.path = 'a'", ""),
    ] {
        let code = format!(
            "import os\nclass A:\n  {member}\n  def f(self):\n    try: os.remove(self.path)\n    except: pass\n"
        );
        assert_eq!(fix_in(&[("a.py", &code)]), expected, "{member}");
    }
}

#[test]
fn the_files_own_calls_outrank_a_parameters_annotation_and_name() {
    for (parameter, call, expected) in [
        ("text: str", "f('1')", "ValueError"),
        ("text: str", "f(text=find())", "TypeError ValueError?"),
        ("text: str", "f(row['a'])", "ValueError?"),
        ("text: str", "map(f, rows)", "ValueError?"),
        ("text", "f('1')", "ValueError?"),
        ("text", "f(None)", "TypeError ValueError?"),
        ("text", "f(1e999)", "OverflowError TypeError ValueError?"),
    ] {
        let code = format!(
            "def find(): return None\ndef f({parameter}):\n  try: int(text)\n  except: pass\n{call}\n"
        );
        assert_eq!(fix_in(&[("a.py", &code)]), expected, "{code}");
    }
}

#[test]
fn a_body_that_is_guarded_as_a_whole_is_left_alone() {
    assert_fixes(&[
        ("", &"int(s);".repeat(14), "ValueError"),
        ("", &"int(s);".repeat(15), ""),
        ("", "for row in range(9): int(s)", "ValueError"),
        ("", "for epoch in range(9): int(s)", ""),
        ("", "int(s), open(s), d[s]", "KeyError OSError ValueError"),
        ("", "int(s), open(s), d[s], 1 / n", ""),
        ("", "len(x)", ""),
        ("signal.alarm(5)", "return input()", ""),
    ]);
}

#[test]
fn a_value_that_other_code_can_replace_makes_the_fix_unsafe() {
    for (before, body, expected) in [
        ("def f():\n  a = '1'", "int(a)", "ValueError"),
        ("A = '1'\ndef f():", "int(A)", "ValueError?"),
        ("A = 1\ndef f():", "1 / A", "ZeroDivisionError?"),
        (
            "A = ['1']\ndef f():\n  a = list(A)[0]",
            "int(a)",
            "ValueError?",
        ),
        (
            "def f():\n  a = '1'\n  def g():\n    nonlocal a\n    a = None",
            "int(a)",
            "ValueError?",
        ),
        (
            "import json\ng = lambda: load(json.loads(b))\ndef load(a: str):",
            "int(a)",
            "ValueError?",
        ),
        ("def f(a: str):", "os.remove(a)", "OSError?"),
    ] {
        let code = format!("{before}\n  try: {body}\n  except Exception: pass\n");
        assert_eq!(fix_in(&[("a.py", &code)]), expected, "{code}");
    }
}

#[test]
fn a_handler_that_may_be_for_ctrl_c_is_not_safely_narrowed() {
    for (handler, expected) in [
        ("", "OSError?"),
        ("BaseException", "OSError?"),
        ("Exception", "OSError"),
    ] {
        assert_eq!(
            fix_of("", "subprocess.run([s])", &format!("{handler}: pass")),
            expected
        );
    }
}
