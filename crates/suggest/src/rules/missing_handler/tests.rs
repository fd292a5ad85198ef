//! Each kind of oversight and each exemption, on a file with no precedents.

use crate::fix::Safety;
use crate::rules::DEFAULT_MIN_PROBABILITY;
use crate::tests::{advice, applied};

const HEAD: &str = "import ast, contextlib, json, os, pickle, re, subprocess, urllib.request, zipfile\n\
    import acme, numpy, requests\n";
const TAIL: &str = r#"
class Gone(Exception): pass
def fetch(name):
    raise Gone(name)
def split(share):
    """Splits the data.

    :raises ValueError: if the share is not below 1.
    """
    return share
def take(count):
    """Takes some.

    :raises RuntimeError: if none is left.
    """
    raise RuntimeError(count)
def reset(path):
    os.remove(path)
def refuse(share):
    raise ValueError(share)
"#;

/// Describes the finding on the first try statement as `TYPE TYPE: FIX`, or as nothing.
fn finding(code: &str) -> String {
    let advice = advice(&[("a.py", &[HEAD, code, TAIL].concat())]);
    let findings = advice.findings(DEFAULT_MIN_PROBABILITY);
    let own = findings.filter(|finding| *finding.rule == super::RULE);
    String::from_iter(own.map(|finding| {
        let mut types = Vec::from_iter(finding.types.iter().map(|class| &*class.spelling));
        types.sort_unstable();
        let fix = match finding.fix.as_ref().map(|fix| fix.safety) {
            Some(Safety::Safe) => "safe",
            Some(Safety::Unsafe) => "unsafe",
            None => "no fix",
        };
        format!("{}: {fix}", types.join(" "))
    }))
}

/// Checks a table of bodies, what follows their `except`, and their findings.
#[track_caller]
fn assert_findings(cases: &[(&str, &str, &str)]) {
    let mut wrong = Vec::new();
    for (body, clause, expected) in cases {
        let found = finding(&format!(
            "def f(s):\n    try:\n        {body}\n    except {clause}\n"
        ));
        if found != *expected {
            wrong.push(format!("{body} / {clause}: {found:?}, not {expected:?}"));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
#[rustfmt::skip]
fn another_failure_of_a_guarded_call_is_reported() {
    assert_findings(&[
        ("ast.literal_eval(s)", "ValueError: pass", "SyntaxError: safe"),
        ("ast.literal_eval(s)", "SyntaxError: pass", "ValueError: safe"),
        ("eval(s)", "NameError: pass", "SyntaxError: unsafe"),
        ("pickle.loads(s)", "EOFError: pass", "pickle.UnpicklingError: safe"),
        ("numpy.load(s)", "OSError: pass", "EOFError ValueError zipfile.BadZipFile: unsafe"),
        ("subprocess.check_output(['git'])", "subprocess.CalledProcessError: pass", "OSError: safe"),
        ("requests.get(s, timeout=5)", "requests.ConnectionError: pass", "requests.RequestException: unsafe"),
        ("requests.get(s)", "requests.ConnectionError: pass", ""),
        ("numpy.loadtxt(s.cache)", "FileNotFoundError: pass", "ValueError: unsafe"),
        ("numpy.loadtxt(s.catalog)", "FileNotFoundError: pass", ""),
        ("numpy.loadtxt(s.labels)", "FileNotFoundError: pass", ""),
        ("subprocess.run(['git'], timeout=5)", "subprocess.TimeoutExpired: pass", ""),
        ("import sys; subprocess.check_call([sys.executable])", "subprocess.CalledProcessError: pass", ""),
        ("json.dumps(json.loads(s))", "json.JSONDecodeError: pass", ""),
        ("s[-1]", "TypeError: pass", ""),
        ("import soundfile", "ImportError: pass", "OSError: safe"),
        ("from torch.ops import fast", "ModuleNotFoundError: pass", "ImportError: unsafe"),
        ("from torch.ops import fast", "ModuleNotFoundError: from torch import fast", ""),
        ("from acme.ops import fast", "ModuleNotFoundError: pass", ""),
        ("import wandb", "ModuleNotFoundError: pass", ""),
        ("import wandb", "ImportError: pass", ""),
        ("subprocess.check_output(s, shell=True)", "subprocess.CalledProcessError: pass", ""),
        ("float(s)", "ValueError: pass", ""),
    ]);
}

#[test]
#[rustfmt::skip]
fn what_a_callee_announces_is_reported() {
    assert_findings(&[
        ("split(s['share'])", "KeyError: pass", "ValueError: unsafe"),
        ("fetch(s['name'])", "KeyError: pass", "Gone: unsafe"),
        ("take(s['count'])", "KeyError: pass", "RuntimeError: unsafe"),
        ("fetch(s.name)", "AttributeError: pass", ""),
        ("split(s)", "acme.Busy: pass", ""),
        ("refuse(s['share'])", "KeyError: pass", ""),
    ]);
}

#[test]
#[rustfmt::skip]
fn another_kind_of_bad_input_is_reported() {
    assert_findings(&[
        ("json.load(open(s))", "FileNotFoundError: pass", "json.JSONDecodeError: unsafe"),
        ("json.load(open(s))", "json.JSONDecodeError: pass", "OSError: unsafe"),
        ("json.loads(s)['id']", "json.JSONDecodeError: pass", "KeyError: unsafe"),
        ("int(os.environ['RANK'])", "ValueError: pass", "KeyError: unsafe"),
        ("int(os.environ['RANK'])", "KeyError: pass", ""),
        ("int(s.split()[1])", "ValueError: pass", "IndexError: unsafe"),
        ("s['choices'][0]", "KeyError: pass", "IndexError: unsafe"),
        ("os.path.exists(s) and json.load(open(s))", "json.JSONDecodeError: pass", ""),
        ("os.getenv('RANK') and int(os.environ['RANK'])", "ValueError: pass", ""),
        ("s['a'] / len(s)", "ZeroDivisionError: pass", ""),
        ("json.loads(s['text'])", "json.JSONDecodeError: pass", ""),
        ("json.loads(next(s))", "StopIteration: pass", ""),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_handler_for_the_wrong_type_is_reported() {
    assert_findings(&[
        ("s.index('=')", "IndexError: pass", "ValueError: unsafe"),
        ("requests.get(s)", "ConnectionError: pass", "requests.RequestException: unsafe"),
        ("int(acme.read(s))", "KeyError: pass", ""),
        ("s[0]", "KeyError: pass", ""),
        ("subprocess.run(s, timeout=5)", "TimeoutError: pass", "subprocess.TimeoutExpired: unsafe"),
        ("s.result(timeout=5)", "TimeoutError: pass", "concurrent.futures.TimeoutError: unsafe"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_type_that_was_left_out_knowingly_is_not_reported() {
    assert_findings(&[
        ("ast.literal_eval(s)", "ValueError: raise", ""),
        ("ast.literal_eval(s)", "ValueError: pass\n    except Exception: pass", ""),
        ("ast.literal_eval(s)", "(ValueError, s.errors): pass", ""),
        ("ast.literal_eval(s)", "ValueError", ""),
        ("os.remove(s)", "FileNotFoundError: pass", ""),
        ("numpy.load(s)", "FileNotFoundError: raise Gone(s)", ""),
        ("while s: pickle.load(s)", "EOFError: pass", ""),
        ("if ast.literal_eval(s): raise ValueError(s)", "SyntaxError: pass", ""),
        ("with contextlib.suppress(SyntaxError): ast.literal_eval(s)", "ValueError: pass", ""),
    ]);
}

#[test]
#[rustfmt::skip]
fn there_is_no_fix_that_would_break_the_code() {
    let (git, urlopen) = ("subprocess.check_output(['git'])", "urllib.request.urlopen(s)");
    assert_findings(&[
        (git, "subprocess.CalledProcessError as e: print(e.output)", "OSError: no fix"),
        (git, "subprocess.CalledProcessError as e: acme.explain(e)", "OSError: no fix"),
        (git, "subprocess.CalledProcessError as e: print(e)", "OSError: safe"),
        (git, "subprocess.CalledProcessError: raise Gone(s)", ""),
        ("ast.literal_eval(s)", "ValueError: raise Gone(s)", "SyntaxError: unsafe"),
        (urlopen, "urllib.error.HTTPError as e: print(f'{e.code}')", "urllib.error.URLError: no fix"),
        ("text = open(s).read(); json.loads(text)", "json.JSONDecodeError: print(text)", "OSError: no fix"),
        ("requests.get(s).raise_for_status()", "requests.Timeout: pass\n    except requests.ConnectionError: s()", "requests.RequestException: no fix"),
        ("from PIL import Image; Image.open(s)", "(ImportError, OSError): pass", "Image.DecompressionBombError: no fix"),
        ("import yaml; yaml.safe_load(open(s))", "(ImportError, OSError): pass", "yaml.YAMLError: no fix"),
        ("acme.use(ast.literal_eval(s))", "SyntaxError: pass", "ValueError: unsafe"),
    ]);
    let retry = format!("while True:\n    try: {git}; break\n    except subprocess.CalledProcessError: pass\n");
    assert_eq!(finding(&retry), "OSError: no fix");
}

#[test]
fn a_type_that_a_caller_handles_is_not_reported() {
    let with_caller = |caught: &str| {
        finding(&format!(
            "def parse(s):\n    try: return ast.literal_eval(s)\n    except ValueError: return s\n\
             def main(s):\n    try: parse(s)\n    except {caught}: print(s)\n"
        ))
    };
    assert_eq!(with_caller("SyntaxError"), "");
    assert_eq!(with_caller("KeyError"), "SyntaxError: safe");
    assert_eq!(with_caller("Exception"), "SyntaxError: unsafe");
}

#[test]
fn a_librarys_parser_of_a_guarded_lookup_is_reported() {
    let code = "from packaging.version import Version\ndef f(s):\n    try: return Version(s['v'])\n    except KeyError: return None\n";
    assert_eq!(finding(code), "InvalidVersion: unsafe");
}

/// Checks pairs of lines that lead up to a statement: after the first it is quiet, and after the second it is not.
#[track_caller]
fn assert_quiet_only_after(cases: &[(&str, &str, &str, &str)]) {
    let mut wrong = Vec::new();
    for (quiet, reported, body, clause) in cases {
        let [after_quiet, after_reported] = [quiet, reported].map(|before| {
            finding(&format!(
                "def f(s, t):\n    {before}\n    try:\n        {body}\n    except {clause}\n"
            ))
        });
        if !after_quiet.is_empty() || after_reported.is_empty() {
            wrong.push(format!(
                "{quiet} / {body}: {after_quiet:?}, and else {after_reported:?}"
            ));
        }
    }
    assert!(wrong.is_empty(), "{}", wrong.join("\n"));
}

#[test]
#[rustfmt::skip]
fn a_failure_that_earlier_code_may_have_ruled_out_is_not_reported() {
    let (load, damaged) = ("json.load(open(s))", "json.JSONDecodeError: pass");
    assert_quiet_only_after(&[
        ("assert acme.has(s)", "assert acme.has(t)", load, damaged),
        ("acme.download(t, to=s)", "print(s)", load, damaged),
        ("s = acme.download(t)", "s = os.path.join(t, 'a.json')", load, damaged),
        ("if 'id' not in s: return", "if not s: return", "json.loads(s)['id']", damaged),
        ("if s.count(',') < 2: return", "if not s: return", "int(s.split(',')[2])", "ValueError: pass"),
        ("if not s: return", "if not t: return", "int(s.split()[0])", "ValueError: pass"),
        ("t = s.split(); assert len(t) == 3", "t = s.split()", "int(t[2])", "ValueError: pass"),
        ("t = s.pop().split('_')", "t = s.pop().split()", "float(t[-1])", "ValueError: pass"),
        ("os.environ.setdefault('RANK', '0')", "pass", "int(os.environ['RANK'])", "ValueError: pass"),
        ("if s not in ('1', '2'): return", "pass", "float(s)", "TypeError: pass"),
        ("if not has_soundfile(): return", "if not s: return", "import soundfile", "ImportError: pass"),
        ("import torch; assert s.is_cuda", "import torch", "torch.cuda.current_device()", "RuntimeError: pass"),
        ("import soundfile", "import json", "from soundfile import blocks", "ImportError: pass"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_failure_on_the_programs_own_value_is_not_reported() {
    assert_quiet_only_after(&[
        ("s = repr(t)", "s = t.strip()", "ast.literal_eval(s)", "ValueError: pass"),
        ("s = ast.parse(t).body", "s = t.body", "ast.literal_eval(s)", "ValueError: pass"),
        ("import glob; s = glob.glob('a_*')[0]", "pass", "int(s.split('_')[1])", "ValueError: pass"),
        ("s = pickle.dumps(t)", "s = t.recv()", "pickle.loads(s)", "EOFError: pass"),
        ("s = t.shape[0]", "s = t", "int(s)", "TypeError: pass"),
        ("s = t.size_hint()", "s = t.readline()", "int(s)", "TypeError: pass"),
        ("s = acme.table()", "s = json.loads(t)", "s['rows'][1]", "KeyError: pass"),
    ]);
    assert_findings(&[
        ("import math; math.log(math.exp(s))", "OverflowError: pass", ""),
        ("import inspect; inspect.getsource(s)", "OSError: pass", ""),
        ("exec(f'del {s}')", "NameError: pass", ""),
    ]);
}

#[test]
fn a_raise_that_the_calls_arguments_decide_is_reported_only_if_they_vary() {
    let found = ["s['a'], s", "s['a'], 'r'", "s['a']", "s['a'], **s"].map(|arguments| {
        finding(&format!(
            "def f(s):\n    try: g({arguments})\n    except KeyError: pass\n\
             def g(name, mode='r'):\n    if mode == 'r': return\n    raise Gone(name)\n"
        ))
    });
    assert_eq!(found, ["Gone: unsafe", "", "", "Gone: unsafe"]);
}

#[test]
#[rustfmt::skip]
fn a_failure_that_should_end_the_run_is_not_reported() {
    let failed = "subprocess.CalledProcessError: pass";
    assert_findings(&[
        ("subprocess.check_call(['tar', 'xf', s])", failed, ""),
        ("subprocess.check_call(['git', 'clone', s])", failed, ""),
        ("subprocess.check_output(['nvcc', '--version'])", "FileNotFoundError: pass", ""),
        ("subprocess.check_output(['nvidia-smi'])", "FileNotFoundError: pass", "subprocess.CalledProcessError: unsafe"),
        ("numpy.load(s)", "FileNotFoundError: numpy.load(s + '.npy')", ""),
        ("numpy.loadtxt(s)", "OSError: pass", ""),
        ("import sqlite3; sqlite3.connect(s).execute(s)", "sqlite3.IntegrityError: pass", ""),
        ("ast.literal_eval(s)", "SyntaxError: raise ValueError(s)", ""),
        ("s[s.columns[0]]", "KeyError: pass", ""),
        ("path = s + '.npy'; numpy.load(path)", "OSError: return", "EOFError ValueError: unsafe"),
        ("json.load(open(s))", "FileNotFoundError: acme.from_environment()", ""),
        ("json.load(open(s.cache))", "FileNotFoundError: acme.compute()", "json.JSONDecodeError: unsafe"),
        ("json.load(open(s))", "FileNotFoundError: acme.save(acme.compute())", "json.JSONDecodeError: no fix"),
        ("json.load(open(s))", "json.JSONDecodeError: acme.read_lines(s)", ""),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_package_with_compiled_code_can_fail_although_it_is_installed() {
    assert_findings(&[
        ("import flash_attn", "ModuleNotFoundError: pass", "ImportError: unsafe"),
        ("import flash_attn", "ImportError: pass", ""),
    ]);
}

#[test]
#[rustfmt::skip]
fn no_fix_hides_a_refusal_or_keeps_a_stale_result() {
    assert_findings(&[("refuse(ast.literal_eval(s))", "SyntaxError: pass", "ValueError: no fix")]);
    let stale = "for s in acme.lines:\n    try: value = ast.literal_eval(s)\n    except ValueError: pass\n";
    assert_eq!(finding(stale), "SyntaxError: no fix");
    let weights = "import torch\ntry: model.load_state_dict(torch.load(path))\nexcept FileNotFoundError: pass\n";
    assert_eq!(finding(weights), "EOFError RuntimeError pickle.UnpicklingError: no fix");
    let sibling = "class Busy(Exception): pass\ndef f():\n    try: g()\n    except Busy: pass\ndef g():\n    if acme.x: raise Busy\n    raise Gone\n";
    assert_eq!(finding(sibling), "Gone: no fix");
}

#[test]
#[rustfmt::skip]
fn the_usual_oversights_in_reading_caches_and_replies_are_reported() {
    assert_findings(&[
        ("with open(s, 'rb') as file: pickle.load(file)", "FileNotFoundError: pass", "EOFError pickle.UnpicklingError: unsafe"),
        ("ast.literal_eval(re.search('(.*)', s).group(1))", "SyntaxError: pass", "ValueError: safe"),
        (r"int(re.search(r'n=(\d+)', s).group(1))", "ValueError: pass", "AttributeError: unsafe"),
        ("json.loads(s)['a']", "KeyError: pass", "json.JSONDecodeError: unsafe"),
        ("print('a'); json.loads(s)['a']", "json.JSONDecodeError: pass", "KeyError: unsafe"),
        ("subprocess.check_output(['docker', 'ps'])", "subprocess.CalledProcessError: pass", "OSError: safe"),
        ("zipfile.ZipFile(s)", "OSError: pass", "zipfile.BadZipFile: unsafe"),
        ("import ctypes; ctypes.CDLL(s)", "ImportError: pass", "OSError: unsafe"),
        ("key, value = s.split('=')", "IndexError: pass", "ValueError: unsafe"),
    ]);
}

#[test]
#[rustfmt::skip]
fn a_fix_is_unsafe_if_the_code_would_go_on_with_a_wrong_answer() {
    assert_findings(&[
        ("subprocess.run(s, shell=True, check=True, timeout=9)", "subprocess.TimeoutExpired: pass", "subprocess.CalledProcessError: unsafe"),
        ("value = ast.literal_eval(s)", "ValueError: pass", "SyntaxError: unsafe"),
        ("value = ast.literal_eval(s)", "ValueError: value = s", "SyntaxError: safe"),
        ("s = ast.literal_eval(s)", "ValueError: pass", "SyntaxError: safe"),
        ("return ast.literal_eval(s)", "ValueError: return s\nvalues = map(f, acme.lines)", "SyntaxError: unsafe"),
    ]);
}

#[test]
fn a_test_is_not_reported() {
    let code = "import ast\ntry: ast.literal_eval(s)\nexcept ValueError: pass\n";
    let counts = ["util.py", "util_test.py", "tests/util.py"]
        .map(|path| advice(&[(path, code)]).findings(0.0).count());
    assert_eq!(counts, [1, 0, 0]);
}

#[test]
#[rustfmt::skip]
fn both_rules_that_catch_more_judge_their_fixes_alike() {
    let (safe, risky) = (Some(Safety::Safe), Some(Safety::Unsafe));
    let far_write = "    s += s\n".repeat(100) + "    open(s, 'w')";
    for (before, block, after, expected) in [
        ("def f(s):", "print(s); return None", "", safe),
        ("def f(s):", "return s", "", safe),
        ("def f(s):", "return 'dirty'", "", risky),
        ("def f(s):", "return False", "", risky),
        ("def f(s):", "acme.rebuild(s)", "", risky),
        ("@acme.retry\ndef f(s):", "pass", "", risky),
        ("def f(s):", "pass", "def g(s): f(s)\ntry: g(1)\nexcept: pass", risky),
        ("def f(s):", "numpy.save(s, 0)", "", None),
        ("def f(s):", "reset(s)", "", None),
        ("def f(s):", "pass", "    open(s, 'w')", None),
        ("def f(s):", "pass", far_write.as_str(), risky),
        ("def f(s):", "return f(s)", "", None),
        ("def f(s):", "return g(s)", "def g(s): return f(s)", None),
        ("while True:", "continue", "", None),
        ("import itertools\nfor n in itertools.count():", "continue", "", None),
    ] {
        for (call, types) in [("ast.literal_eval(s)", "ValueError"), ("acme.read(s)", "ValueError or KeyError")] {
            let code = format!("{HEAD}{before}\n    try: {call}\n    except {types}: {block}\n{after}{TAIL}");
            let advice = advice(&[("a.py", &code)]);
            let found = Vec::from_iter(advice.findings(0.0).map(|finding| finding.fix.as_ref().map(|fix| fix.safety)));
            assert_eq!(found, [expected], "{code}");
        }
    }
}

#[test]
#[rustfmt::skip]
fn a_fix_leaves_no_subclass_beside_its_base() {
    let get = "requests.get(s, timeout=5)";
    for (call, before, after) in [
        (get, "requests.ConnectionError", "requests.RequestException"),
        (get, "(requests.ConnectionError, KeyError)", "(KeyError, requests.RequestException)"),
        ("acme.read(s)", "KeyError or LookupError", "LookupError"),
    ] {
        let [before, after] = [before, after].map(|types| format!("{HEAD}try: {call}\nexcept {types}: pass\n"));
        let advice = advice(&[("a.py", &before)]);
        assert_eq!(applied(&before, advice.findings(0.0).next().unwrap()), after);
    }
}
