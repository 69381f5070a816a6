//! Users' text, as messages and terminals show it.

/// The text on one line, with its control characters spelled out.
pub fn printable(text: &str) -> String {
    let mut visible = String::with_capacity(text.len());
    for c in text.chars() {
        if c.is_control() { visible.extend(c.escape_default()) } else { visible.push(c) }
    }
    visible
}
