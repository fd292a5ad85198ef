//! Remedies for a misspelt name or a wrong type.

/// Turns serde's "unknown field `x`, expected one of `a`, `b`" into advice.
pub fn reword(message: &str, common: &[&str]) -> String {
    let mut quoted = message.split('`').skip(1).step_by(2);
    match quoted.next() {
        Some(key) if message.starts_with("unknown field") => {
            format!(
                "unknown key; {}",
                nearest(key, quoted.chain(common.iter().copied()))
            )
        }
        Some(value) if message.starts_with("unknown variant") => {
            format!("unknown value `{value}`; {}", nearest(value, quoted))
        }
        Some(key) if message.starts_with("missing field") => format!("has no `{key}`; add one"),
        _ if message.starts_with("invalid type: string") && message.matches(',').count() > 1 => {
            "must be one value, or a list in [brackets]; to try several values, use [sweep]".into()
        }
        _ if message.contains("expected struct ") || message.ends_with("expected a map") => {
            "must be a table of keys".into()
        }
        _ => message
            .replace("expected usize", "expected a whole number, 0 or more")
            .replace("expected u64", "expected a whole number, 0 or more")
            .replace("expected u32", "expected a whole number, 0 or more")
            .replace("expected a sequence", "expected a list in [brackets]")
            .replace("expected path string", "expected a path in quotes")
            .replace("expected f64", "expected a number")
            .replace("expected f32", "expected a number"),
    }
}

pub fn closest<'a>(name: &str, valid: impl IntoIterator<Item = &'a str>) -> Option<&'a str> {
    let name = name.to_lowercase();
    let scored = valid
        .into_iter()
        .map(|valid| (strsim::jaro_winkler(&name, &valid.to_lowercase()), valid));
    let best = scored.max_by(|a, b| a.0.total_cmp(&b.0));
    best.filter(|(score, _)| *score > 0.7)
        .map(|(_, valid)| valid)
}

/// Advice for someone who wrote `name`: the nearest valid name, or else all of them.
pub fn nearest<'a>(name: &str, valid: impl IntoIterator<Item = &'a str>) -> String {
    let valid: Vec<_> = valid.into_iter().collect();
    match closest(name, valid.iter().copied()) {
        Some(near) => format!("did you mean `{near}`?"),
        None if valid.is_empty() => "remove it".into(),
        None => format!("choose from `{}`", valid.join("`, `")),
    }
}
