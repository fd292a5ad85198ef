//! `catchwise score`, on our files and on others'.

use crate::lab::Lab;

const CLEAN: &str = "sample,fold,labels,KeyError,Busy\na,0,KeyError,0.9,0.6\nb,0,KeyError|Busy,0.4,0.7\nc,1,Busy,0.2,0.8\nd,1,KeyError,0.1,0.3\n";

fn score(lab: &Lab, text: &str, options: &str) -> String {
    lab.write("p.csv", text);
    lab.stdout(&format!("score p.csv {options}"))
}

#[test]
fn our_own_file_gives_the_summary() {
    let lab = Lab::new();
    lab.stdout("run small.toml --models tfidf --out out");
    let summary = lab.read("out/summary.csv");
    assert_eq!(
        lab.stdout("score out/predictions/small/tfidf.csv"),
        summary
            .replace("dataset,model,", "")
            .replace("small,tfidf,", "")
    );
}

#[test]
fn a_file_scores_the_same_however_it_was_saved() {
    let lab = Lab::new();
    let clean = score(&lab, CLEAN, "");
    // Precision is 2/3 in one fold and 1 in the other. Pooled, it is 3/4.
    assert!(
        clean.contains("\nprecision,0.833333,0.235702,2\n"),
        "{clean}"
    );
    let pooled = score(
        &lab,
        &CLEAN.replace("fold", "note").replace(",0,", ",x,"),
        "",
    );
    assert!(
        pooled.contains("\nprecision,0.750000,0.000000,1\n"),
        "{pooled}"
    );
    for saved in [
        CLEAN.replace(',', "\t"),
        CLEAN.replace('|', " "),
        CLEAN.replace(',', ";").replace('.', ","),
        CLEAN.replace(',', " , ").replace('\n', ",\r\n\r\n"),
        CLEAN.replacen("fold,labels,KeyError", "Fold,LABELS,keyerror", 1),
        format!("\u{feff}Labels\nOur run, with notes\n\n{CLEAN}"),
        ",Busy,labels,seconds,KeyError,fold\n0,.6,['KeyError'],12,.9,one\n1,.7,\"['Busy', 'KeyError']\",0.5,.4,one\n2,8e-1,['Busy'],3,.2,two\n3,.3,KeyError,1,.1,two".into(),
    ] {
        assert_eq!(score(&lab, &saved, ""), clean, "{saved}");
    }
}

#[test]
fn what_pandas_writes_for_an_empty_cell_is_no_label() {
    let lab = Lab::new();
    let with = |cell: &str| score(&lab, &format!("{CLEAN}e,1,{cell},0.7,0.1\n"), "");
    for cell in ["nan", "None", "<NA>", "[nan]"] {
        assert_eq!(with(cell), with(""), "{cell}");
    }
    // A label of that name has a column.
    assert_eq!(
        score(&lab, &CLEAN.replace("Busy", "None"), ""),
        score(&lab, CLEAN, "")
    );
}

#[test]
fn a_column_that_no_sample_has_is_never_guessed_at() {
    let lab = Lab::new();
    let with = |name: &str| CLEAN.replace('\n', ",0.9\n").replacen("0.9", name, 1);
    let as_label = score(&lab, &with("EOFError"), "");
    assert_ne!(as_label, score(&lab, CLEAN, ""));
    assert_eq!(score(&lab, &with("Idle"), "--label idle"), as_label);
    assert!(lab.error("score p.csv").contains("--ignore Idle"));
    assert_eq!(
        score(&lab, &with("Idle"), "--ignore Idle"),
        score(&lab, CLEAN, "")
    );
}

#[test]
fn a_fold_with_no_true_label_is_left_out_and_named() {
    let lab = Lab::new();
    let clean = score(&lab, CLEAN, "");
    assert_eq!(score(&lab, &format!("{CLEAN}e,idle,,0.9,0.1\n"), ""), clean);
    assert!(lab.stderr("score p.csv").contains("fold idle is left out"));
}

#[test]
fn a_mistake_is_named_with_its_line() {
    let lab = Lab::new();
    for (from, to, cause) in [
        ("labels", "truth", "no line names the columns `labels`"),
        ("0.8", "80%", "line 4: `80%` is no probability"),
        (",0.8", "", "line 4: `` is no probability"),
        ("0.8", "0,8", "line 4: it has 6 cells"),
        ("1,Busy", "1,Bussy", "line 4: `Bussy` has no column"),
        (",0.8", ",\"0.8", "line 4: a quote opens here"),
        ("c,1", "a,1", "line 4: a is listed twice"),
        ("c,1", "c,", "line 4: its fold is empty"),
        ("c,1", "c,nan", "line 4: its fold is empty"),
    ] {
        lab.write("p.csv", &CLEAN.replace(from, to).replace('\n', "\r\n"));
        let error = lab.error("score p.csv");
        assert!(error.contains(&format!("p.csv: {cause}")), "{error}");
    }
}

#[test]
fn a_fold_is_the_same_however_its_number_is_written() {
    let lab = Lab::new();
    assert_eq!(
        score(&lab, &CLEAN.replace("b,0", "b,0.0"), ""),
        score(&lab, CLEAN, "")
    );
}
