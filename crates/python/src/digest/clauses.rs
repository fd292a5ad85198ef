//! Relates the clauses of one compound statement, which the outline keeps apart.

use std::iter::successors;

use super::Digest;
use crate::outline::Kind;
use crate::tokens::first_word;

impl Digest {
    /// Returns the word that a statement starts with.
    pub fn keyword(&self, position: usize) -> &str {
        first_word(self.outline().source(position))
    }

    /// Lists the `elif`, `except`, `else` and `finally` clauses that follow a header in its statement.
    pub fn later_clauses(&self, header: usize) -> impl Iterator<Item = usize> {
        let statements = &self.outline().statements;
        let next = move |&clause: &usize| {
            let next = statements[clause].end;
            let is_sibling = statements.get(next)?.parent == statements[header].parent;
            let goes_on = matches!(self.keyword(next), "elif" | "except" | "else" | "finally");
            (is_sibling && goes_on).then_some(next)
        };
        successors(Some(header), next).skip(1)
    }

    /// Checks whether a clause's block ends by leaving the code that follows it.
    pub(super) fn always_leaves(&self, header: usize) -> bool {
        let outline = self.outline();
        outline.block(header).next_back().is_some_and(|last| {
            outline.statements[last].parent == Some(header)
                && matches!(
                    self.keyword(last),
                    "break" | "continue" | "raise" | "return"
                )
        })
    }

    /// Checks whether a statement is in an `elif` or an `else` that goes on from a clause.
    pub(super) fn is_in_later_branch(&self, mut clause: usize, position: usize) -> bool {
        let outline = self.outline();
        let parent = outline.statements[clause].parent;
        while outline.statements[clause].end <= position {
            clause = outline.statements[clause].end;
            let word = self.keyword(clause);
            if !matches!(word, "elif" | "else") || outline.statements[clause].parent != parent {
                return false;
            }
        }
        true
    }

    /// Lists the statements that lie directly in a header's block.
    pub fn children(&self, header: usize) -> impl Iterator<Item = usize> {
        self.outline().walk(self.outline().block(header), |_| true)
    }

    /// Checks whether a statement is in no block that another statement can run without. The body of
    /// a `try` does not count as such a block.
    pub fn is_unconditional_for(&self, position: usize, user: usize) -> bool {
        let outline = self.outline();
        let mut headers = outline.ancestors(position);
        headers.all(|header| {
            outline.kind(header) == Kind::Try || outline.block(header).contains(&user)
        })
    }

    /// Lists the statements that bind a name in the nearest function or class whose names a statement
    /// sees. There are none if the name is global there.
    pub fn local_binders(&self, name: &str, user: usize) -> Vec<usize> {
        let outline = self.outline();
        // The names of a class are not visible inside its methods.
        let scopes = outline.scopes(user).enumerate();
        let visible =
            scopes.filter(|&(depth, scope)| depth == 0 || outline.kind(scope) == Kind::Def);
        let mut binders = visible.map(|(_, scope)| self.source.binders(name, Some(scope)));
        binders
            .find(|binders| !binders.is_empty())
            .unwrap_or_default()
    }

    /// Checks whether a `finally` around a statement always jumps away, which discards any exception.
    pub fn is_overruled_by_finally(&self, position: usize) -> bool {
        let outline = self.outline();
        let jumps = |child| matches!(self.keyword(child), "return" | "break" | "continue");
        let headers = outline
            .ancestors(position)
            .take_while(|&header| outline.kind(header) != Kind::Def);
        let mut clauses = headers
            .filter(|&header| matches!(self.keyword(header), "try" | "except" | "else"))
            .flat_map(|header| self.later_clauses(header));
        clauses.any(|clause| self.keyword(clause) == "finally" && self.children(clause).any(jumps))
    }
}
