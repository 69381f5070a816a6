//! Keeps text from being read as markup, a formula or a terminal command.

use crate::run::printable;

fn escaped(text: &str, replacement: impl Fn(char) -> Option<String>) -> String {
    printable(text).chars().map(|c| replacement(c).unwrap_or_else(|| c.to_string())).collect()
}

/// A spreadsheet takes a leading apostrophe to mean text.
pub(super) fn spreadsheet(text: &str) -> String {
    let guard = if text.trim_start().starts_with(['=', '+', '-', '@']) { "'" } else { "" };
    format!("{guard}{}", printable(text))
}

pub(super) fn markdown(text: &str) -> String {
    escaped(text, |c| "\\`*_[]<>|&~$#".contains(c).then(|| format!("\\{c}")))
}

pub(crate) fn latex(text: &str) -> String {
    escaped(text, |c| {
        Some(match c {
            '&' | '%' | '$' | '#' | '_' | '{' | '}' => format!("\\{c}"),
            // At the start of a row these would be arguments of the `\\` before it.
            '[' | ']' | '*' => format!("{{{c}}}"),
            '\\' => r"\textbackslash{}".into(),
            '~' => r"\textasciitilde{}".into(),
            '^' => r"\textasciicircum{}".into(),
            '<' => r"\textless{}".into(),
            '>' => r"\textgreater{}".into(),
            '|' => r"\textbar{}".into(),
            '"' => r"\texttt{\char34}".into(),
            '±' => r"$\pm$".into(),
            '×' => r"$\times$".into(),
            // pdfLaTeX knows the Latin letters, and stops at any other character.
            c if c.is_ascii()
                || c.is_alphabetic() && ('À'..='ÿ').contains(&c) && !"ÐÞðþ".contains(c) =>
            {
                return None;
            }
            c => format!("(U+{:04X})", u32::from(c)),
        })
    })
}
