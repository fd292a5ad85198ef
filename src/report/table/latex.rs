//! A table as a LaTeX float, for `\input`.

use super::{Cell, Table, decimal, thousands};
use crate::report::one_line;

/// A note with more characters than this for each column that it spans is wrapped.
const NOTE_CHARACTERS: usize = 12;

/// pdfLaTeX stops at these characters, or in nonstop mode drops them, which turns −0.014 into 0.014.
#[rustfmt::skip]
const MATH: [(char, &str); 34] = [
    ('−', "-"), ('≤', r"\leq"), ('≥', r"\geq"), ('≠', r"\neq"), ('≈', r"\approx"), ('∞', r"\infty"),
    ('α', r"\alpha"), ('β', r"\beta"), ('γ', r"\gamma"), ('δ', r"\delta"), ('ε', r"\varepsilon"),
    ('ζ', r"\zeta"), ('η', r"\eta"), ('θ', r"\theta"), ('ι', r"\iota"), ('κ', r"\kappa"),
    ('λ', r"\lambda"), ('μ', r"\mu"), ('ν', r"\nu"), ('ξ', r"\xi"), ('π', r"\pi"), ('ρ', r"\rho"),
    ('σ', r"\sigma"), ('τ', r"\tau"), ('υ', r"\upsilon"), ('φ', r"\varphi"), ('χ', r"\chi"),
    ('ψ', r"\psi"), ('ω', r"\omega"), ('Δ', r"\Delta"), ('Θ', r"\Theta"), ('Λ', r"\Lambda"),
    ('Σ', r"\Sigma"), ('Ω', r"\Omega"),
];

impl Table {
    /// A page-wide float that needs the `booktabs` package.
    pub fn to_latex(&self) -> String {
        let columns = self.columns.len();
        let alignment: String = (0..columns)
            .map(|column| {
                if self.is_right_aligned(column) {
                    'r'
                } else {
                    'l'
                }
            })
            .collect();
        let line = |cells: Vec<String>| cells.join(" & ") + r" \\";
        let mut lines = vec![
            r"% Needs \usepackage{booktabs}.".into(),
            r"\begin{table*}".into(),
            r"\centering\small".into(),
            format!(r"\caption{{{}}}", escape(&self.caption)),
            r"\smallskip".into(),
            format!(r"\begin{{tabular}}{{{alignment}}}"),
            r"\toprule".into(),
            line(self.columns.iter().map(|name| escape(name)).collect()),
        ];
        for group in &self.groups {
            lines.push(r"\midrule".into());
            if let Some(title) = &group.title {
                lines.push(format!(
                    r"\multicolumn{{{columns}}}{{l}}{{\textit{{{}}}}} \\",
                    escape(title)
                ));
            }
            for row in &group.rows {
                let cells = row
                    .iter()
                    .enumerate()
                    .map(|(column, cell)| show(cell, column, columns));
                lines.push(line(cells.collect()));
            }
        }
        lines.extend([r"\bottomrule".into(), r"\end{tabular}".into()]);
        if !self.footnotes.is_empty() {
            lines.push(r"\par\smallskip\raggedright\footnotesize".into());
            lines.extend(self.footnotes.iter().map(|text| escape(text) + r"\par"));
        }
        lines.join("\n") + "\n\\end{table*}\n"
    }
}

fn show(cell: &Cell, column: usize, columns: usize) -> String {
    match cell {
        Cell::Empty => "--".into(),
        Cell::Text(text) => escape(text),
        Cell::Count(count) => thousands(*count),
        Cell::Mean {
            mean,
            deviation,
            best,
        } => {
            let mut mean = decimal(*mean);
            if *best {
                // Unlike \textbf, this series keeps the digits' width, so columns still line up.
                mean = format!(r"{{\fontseries{{b}}\selectfont {mean}}}");
            }
            let spread = deviation.map(|it| format!(r"\,$\pm$\,{}", decimal(it)));
            mean + &spread.unwrap_or_default()
        }
        Cell::Note(text) => {
            let span = columns - column;
            let layout = if text.chars().count() <= NOTE_CHARACTERS * span {
                "l".into()
            } else {
                format!("p{{{}em}}", NOTE_CHARACTERS * span / 2)
            };
            format!(r"\multicolumn{{{span}}}{{{layout}}}{{{}}}", escape(text))
        }
    }
}

fn escape(text: &str) -> String {
    let mut escaped = String::new();
    for character in one_line(text).chars() {
        match character {
            '&' | '%' | '$' | '#' | '_' | '{' | '}' => escaped.extend(['\\', character]),
            // At the start of a row, the `\\` before would take these as its own options.
            '[' | ']' | '*' => escaped.extend(['{', character, '}']),
            '-' if escaped.ends_with('-') => escaped.push_str("{}-"),
            '\\' => escaped.push_str(r"\textbackslash{}"),
            '~' => escaped.push_str(r"\textasciitilde{}"),
            '^' => escaped.push_str(r"\textasciicircum{}"),
            '`' => escaped.push_str(r"\textasciigrave{}"),
            '<' => escaped.push_str(r"\textless{}"),
            '>' => escaped.push_str(r"\textgreater{}"),
            '|' => escaped.push_str(r"\textbar{}"),
            _ => match MATH.iter().find(|(symbol, _)| *symbol == character) {
                Some((_, command)) => escaped.extend(["$", command, "$"]),
                None => escaped.push(character),
            },
        }
    }
    escaped
}
