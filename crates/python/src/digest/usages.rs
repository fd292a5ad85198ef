//! Finds how a file uses some names, from its text alone.
//!
//! Every statement may ask about a name of its own, so the text is searched once for all of them.

use std::collections::HashSet;
use std::sync::LazyLock;

use regex::Regex;

use super::Digest;
use crate::outline::Kind;

/// A name before one of these is a whole argument, item or value, and so is not being called.
const VALUE_ENDS: [char; 5] = [',', ')', ']', '}', '\n'];

static ENVIRONMENT_SETTING: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"environ(?:\.setdefault\(['"]([^'"\n]*)['"]|\[['"]([^'"\n]*)['"]\] *=[^=])"#)
        .expect("a valid pattern")
});

impl Digest {
    /// Checks whether the file hands on one of its functions, as `map(parse, lines)` does.
    pub(super) fn uses_as_value(&self, function: &str) -> bool {
        let used = self.functions_used_as_values.get_or_init(|| {
            let outline = self.outline();
            let headers = (outline.all()).filter(|&position| outline.kind(position) == Kind::Def);
            let defined = HashSet::<&str>::from_iter(headers.map(|header| outline.name(header)));
            let names = outline.text.split(VALUE_ENDS).filter_map(last_name);
            let functions = names.filter(|name| defined.contains(name));
            functions.map(String::from).collect()
        });
        used.contains(function)
    }

    /// Checks whether the file puts a variable into `os.environ`.
    pub fn sets_environment_variable(&self, name: &str) -> bool {
        let variables = self.environment_settings.get_or_init(|| {
            let settings = ENVIRONMENT_SETTING.captures_iter(&self.outline().text);
            let names = settings.map(|setting| setting.extract::<1>().1[0].to_owned());
            names.collect()
        });
        variables.contains(name)
    }
}

fn last_name(code: &str) -> Option<&str> {
    code.rsplit(|character: char| !character.is_alphanumeric() && character != '_')
        .next()
}
