//! What a report says of the differences between rows.

use crate::lab::Lab;

#[test]
fn a_difference_is_that_of_the_means_with_the_ratio_of_the_real_splits() {
    let lab = Lab::new();
    lab.stdout("run small.toml --models tfidf,stiff");
    let mean = |model: &str| -> f64 {
        let rows = lab.rows("results/small/summary.csv");
        let row = rows.iter().find(|row| row[1] == model && row[2] == "auprc");
        row.unwrap()[3].parse().unwrap()
    };
    let mut rows = lab.rows("results/small/differences.csv");
    rows.retain(|row| row[3] == "auprc");
    let [row] = &rows[..] else {
        panic!("two models make one pair");
    };
    let difference: f64 = row[4].parse().unwrap();
    assert!((difference - (mean(&row[1]) - mean(&row[2]))).abs() < 2e-6);
    // Of three folds, one tests and one trains.
    assert_eq!(row[9..11], ["1", "1.000000"]);
    for figure in ["reliability", "confusion"] {
        assert!(
            lab.path(&format!("figures/small/{figure}-small.svg"))
                .exists()
        );
    }
}

#[test]
fn a_sweep_pairs_only_the_points_that_have_the_same_folds() {
    let lab = Lab::new();
    lab.write(
        "sweep.toml",
        "format = 1\nextends = 'small.toml'\n[sweep.grid]\nmodels.tfidf.c = [1, 3, 30]\nfolds.count = [3, 4]",
    );
    lab.stdout("run sweep.toml --models tfidf");
    let mut rows = lab.rows("results/sweep/sweep-differences.csv");
    rows.retain(|row| row[7] == "auprc");
    let pairs = rows
        .iter()
        .map(|row| [2, 3, 5, 6, 13, 14].map(|column| &*row[column]));
    assert_eq!(
        Vec::from_iter(pairs),
        [
            ["3", "3", "1", "3", "4", "1.000000"],
            ["3", "4", "1", "4", "4", "0.500000"],
            ["30", "3", "3", "3", "4", "1.000000"],
            ["30", "4", "3", "4", "4", "0.500000"],
        ]
    );
    assert!(
        lab.read("figures/sweep/curve-small.svg")
            .contains("models.tfidf.c (log scale)")
    );
}
