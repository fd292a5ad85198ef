//! Reads how a handler recovers, which decides whether its block would suit another exception.

use std::collections::HashSet;
use std::ops::Range;

use rustpython_parser::ast::Expr;

use super::{Digest, Try};
use crate::outline::Kind;
use crate::{tokens, tree};

/// Calls of these names end the program or the test.
const EXITS: [&str; 5] = ["_exit", "abort", "exit", "fail", "quit"];

/// What the block of one handler does.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct HandlerBlock {
    /// It raises or exits, at least on some path.
    pub gives_up: bool,
    /// It reads an attribute of the exception, which another class may lack.
    pub inspects_exception: bool,
    /// It reads a variable that the body assigns, which an earlier failure would leave unset.
    pub reads_result: bool,
    /// The code goes on after it, with a variable that the body was to assign still unset or stale.
    pub leaves_result_unset: bool,
}

impl Digest {
    /// Reads the block of the statement's handler with this index.
    pub fn handler_block(&self, statement: &Try, handler: usize) -> HandlerBlock {
        let outline = self.outline();
        let Some(clause) = outline.handlers(statement.position()).nth(handler) else {
            return HandlerBlock::default();
        };
        let block = outline.block(clause);
        let mut header = tokens::spellings(outline.source(clause));
        let exception = header
            .find(|&word| word == "as")
            .and_then(|_| header.next());
        let sources = || block.clone().map(|position| outline.source(position));
        let gives_up = |word: &str| {
            EXITS.contains(&word) || word.split('_').any(|part| part.ends_with("raise"))
        };
        let (read, replaced) = self.variables(block.clone());
        let (inputs, results) = self.variables(statement.positions.clone());
        let is_unset = |name: &String| !inputs.contains(name) && !replaced.contains(name);
        HandlerBlock {
            gives_up: sources().flat_map(tokens::spellings).any(gives_up),
            inspects_exception: exception
                .is_some_and(|name| sources().any(|source| reads_attribute_of(source, name))),
            reads_result: !read.is_disjoint(&results),
            leaves_result_unset: !self.always_leaves(clause) && results.iter().any(is_unset),
        }
    }

    /// Checks whether a `while` loop of the same function lies around a statement or in its body.
    pub fn has_while_loop(&self, statement: &Try) -> bool {
        let outline = self.outline();
        let around = outline.enclosing_in_function(statement.position(), Kind::Clause);
        (around.chain(statement.positions.clone()))
            .any(|position| tokens::first_word(outline.source(position)) == "while")
    }

    /// Returns the variables that some statements read before they assign them, and those that they assign.
    fn variables(&self, positions: Range<usize>) -> (HashSet<String>, HashSet<String>) {
        let (mut read, mut assigned) = (HashSet::new(), HashSet::new());
        for statement in positions.filter_map(|position| self.source.tree(position)) {
            let nodes = tree::nodes(&statement);
            let names = nodes.iter().map(|node| node.expression);
            let (loads, stores): (Vec<_>, _) = names
                .filter_map(Expr::as_name_expr)
                .partition(|name| name.ctx.is_load());
            let loaded = loads.iter().map(|name| name.id.to_string());
            read.extend(loaded.filter(|name| !assigned.contains(name)));
            assigned.extend(stores.iter().map(|name| name.id.to_string()));
        }
        (read, assigned)
    }
}

/// Searches the text and not the tree, since the fields of some f-strings cannot be parsed. Every
/// exception has the attributes that start with two underscores.
fn reads_attribute_of(code: &str, name: &str) -> bool {
    code.match_indices(name).any(|(start, _)| {
        let is_inside_name = |before: char| before.is_alphanumeric() || "_.".contains(before);
        let attribute = code[start + name.len()..].strip_prefix('.');
        !code[..start].ends_with(is_inside_name)
            && attribute.is_some_and(|attribute| {
                attribute.starts_with(|first: char| first.is_alphabetic() || first == '_')
                    && !attribute.starts_with("__")
            })
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_block_is_read_for_what_another_exception_would_break() {
        for (block, expected) in [
            ("reply = None; print(reply, e, e.__class__, file.name)", ""),
            ("raise Bad() from e", "gives up"),
            ("sys.exit(1)", "gives up"),
            ("print(e.output)", "inspects"),
            ("print(f'{e.response.status_code}')", "inspects"),
            ("print(f'{reply.text}')", "reads"),
            ("reply = reply.text", "reads"),
        ] {
            let text = format!("try:\n    reply = get()\nexcept Bad as e:\n    {block}\n");
            let digest = Digest::of_text("a.py", &text);
            let expected = HandlerBlock {
                leaves_result_unset: !block.starts_with("reply =") && !block.starts_with("raise"),
                gives_up: expected == "gives up",
                inspects_exception: expected == "inspects",
                reads_result: expected == "reads",
            };
            let statement = &digest.try_statements().0[0];
            assert_eq!(digest.handler_block(statement, 0), expected, "{block}");
        }
    }
}
