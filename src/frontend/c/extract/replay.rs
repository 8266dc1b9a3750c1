//! The region's own text, in a form that can be compiled and timed away from its function.

use std::collections::BTreeSet;
use std::ops::Range;

use crate::frontend::c::parse::attributes;
use crate::frontend::c::parse::chunks::declared_names;
use crate::frontend::c::preprocess::{directive, lex};
use crate::frontend::c::resolve::symbols::{Storage, Symbol, Variable, VariableId};
use crate::frontend::c::resolve::unit::Unit;

const ALIAS: &str = "polyseek_alias_";

/// The directive without `shared` and `default`. They say what holds anyway, of variables that a copy may reach otherwise.
fn without_sharing(pragma: &str) -> String {
    let tokens = lex::fragment(pragma);
    let mut kept = String::new();
    let mut from = 0;
    for (at, pair) in tokens.windows(2).enumerate() {
        if matches!(pair[0].text(), "shared" | "default") && pair[1].is("(") && pair[0].start >= from {
            kept += pragma[from..pair[0].start].trim_end_matches([',', ' ']);
            from = tokens.get(lex::closing(&tokens, at + 1)).map_or(pragma.len(), lex::Token::end);
            from = pragma.len() - pragma[from..].trim_start_matches([',', ' ']).len();
            kept += " ";
        }
    }
    kept + &pragma[from..]
}

impl Unit<'_> {
    /// The OpenMP directives in `span` that start teams or share work, with their offsets.
    fn replayed_directives(&self, span: &Range<usize>) -> Vec<(usize, String)> {
        let directives = self.text.pragmas_in(span).iter().filter(|(_, pragma)| directive::kind(pragma).is_some());
        directives.map(|(at, pragma)| (*at, without_sharing(&self.with_macros_expanded(pragma, *at)))).collect()
    }

    /// The text of a declaration at file scope. An inlined function has to work on the same globals as the region, which in
    /// a replay are captured ones. So it reaches each through a pointer, which is declared here unless it is `aliased`.
    pub fn through_aliases(&self, chunk: usize, aliased: &mut BTreeSet<VariableId>) -> String {
        let span = self.chunks.span(chunk);
        let mut code = self.text.code[span.clone()].to_owned();
        let mut pointers = String::new();
        for &id in self.reading.globals.iter().filter(|_| self.reading.inlined.contains(&chunk)) {
            let Variable { name, is_thread_local, .. } = self.variable(id);
            let hides = |other: &Variable| other.name == *name && span.contains(&other.span.start);
            let renamed = lex::rename(&code, name, &format!("(*{ALIAS}{name})"));
            if renamed == code || self.symbols.variables.iter().any(hides) {
                continue;
            }
            code = renamed;
            // Each thread of a team has its own copy of a captured number.
            let storage = if self.openmp.first_bare.is_some() { "static __thread" } else { "static" };
            let initial = if *is_thread_local { String::new() } else { format!(" = &{name}") };
            pointers
                .extend(aliased.insert(id).then(|| format!("{storage} __typeof__({name}) *{ALIAS}{name}{initial};\n")));
        }
        pointers + &code
    }

    /// The preprocessed text of `span` with its directives, after statements that set the `aliased` globals' pointers.
    pub fn replayed(&self, span: &Range<usize>, aliased: &BTreeSet<VariableId>) -> String {
        let bind = |&id: &VariableId| format!("{ALIAS}{0} = (void *)&{0};\n", self.variable(id).name);
        let mut text: String = aliased.iter().map(bind).collect();
        let mut from = span.start;
        for (at, pragma) in self.replayed_directives(span) {
            text += &format!("{}\n#pragma {pragma}", &self.text.code[from..at]);
            from = at;
        }
        (text + &self.text.code[from..span.end]).trim().to_owned()
    }

    /// What a function nested in the region's own would lack, or could not safely share.
    pub fn tie_to_function(&self) -> Option<&'static str> {
        let own = declared_names(self.chunks.head(self.function));
        let heads = own.iter().flat_map(|name| self.chunks.declaring(name)).map(|&chunk| self.chunks.head(chunk));
        if heads.flat_map(attributes::names_in).any(|name| ["target", "target_clones", "optimize"].contains(&name)) {
            return Some("an attribute says how its function is compiled");
        }
        self.has_variable_typedef.then_some("its function has a typedef of variable length")
    }

    /// The variables from outside the region that its directives name.
    pub fn named_by_directives(&self, span: &Range<usize>) -> BTreeSet<VariableId> {
        let mut named = BTreeSet::new();
        for (_, pragma) in self.replayed_directives(span) {
            for name in lex::names(&lex::fragment(pragma.split_once('(').map_or("", |(_, clauses)| clauses))) {
                if let Some(&Symbol::Variable(id)) = self.symbols.lookup(name)
                    && self.variable(id).storage != Storage::Region
                {
                    named.insert(id);
                }
            }
        }
        named
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_clauses_on_sharing_go() {
        let pragma = "omp parallel default(none), private(shared), shared(a, b) if(n > (2))";
        assert_eq!(without_sharing(pragma), "omp parallel private(shared) if(n > (2))");
    }
}
