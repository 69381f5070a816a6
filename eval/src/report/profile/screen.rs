//! Text that fits a terminal's width, in colour where that is wanted.

use console::{Alignment, Style, Term};

use crate::report::{Cell, Format, Table, printable};

/// Where text is shown.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Screen {
    pub(super) width: usize,
    colour: bool,
}

impl Screen {
    /// A file's.
    pub const PLAIN: Screen = Screen { width: 100, colour: false };
    const NARROWEST: usize = 40;
    const WIDEST: usize = 200;

    /// Standard output's: as wide as `COLUMNS` or the terminal, in colour unless `NO_COLOR` is set.
    pub fn of_stdout() -> Screen {
        let given = std::env::var("COLUMNS").ok().and_then(|columns| columns.parse().ok());
        let measured = || Term::stdout().size_checked().map(|(_, columns)| columns.into());
        let width: usize = given.or_else(measured).unwrap_or(Screen::PLAIN.width);
        let refused = std::env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty());
        Screen {
            width: width.clamp(Screen::NARROWEST, Screen::WIDEST),
            colour: !refused && console::colors_enabled(),
        }
    }

    pub(super) fn paint(&self, style: Style, text: &str) -> String {
        style.force_styling(self.colour).apply_to(text).to_string()
    }

    /// The text on as many lines as it needs: `lead` before the first, and as much space before
    /// the others.
    pub(super) fn wrap(&self, lead: &str, text: &str) -> Vec<String> {
        let indent = " ".repeat(console::measure_text_width(lead));
        let options = textwrap::Options::new(self.width)
            .word_splitter(textwrap::WordSplitter::NoHyphenation)
            .initial_indent(lead)
            .subsequent_indent(&indent);
        textwrap::wrap(&printable(text), options).into_iter().map(String::from).collect()
    }

    /// A table with its longest texts cut until it fits, and its title and notes wrapped.
    pub(super) fn table(&self, mut table: Table) -> String {
        const SHORTEST: usize = 12;
        let prose: Vec<_> = table
            .caveats
            .drain(..)
            .chain(table.notes.drain(..))
            .flat_map(|note| self.wrap("", &note))
            .collect();
        let title = table.title.take().map(|title| self.wrap("", &title).join("\n") + "\n\n");
        let mut longest = self.width;
        let grid = loop {
            for cell in table.rows.iter_mut().flatten() {
                if let Cell::Text(text) = cell {
                    *text = cut(text, longest);
                }
            }
            let grid = table.render(Format::Table);
            let widest = grid.lines().map(console::measure_text_width).max().unwrap_or(0);
            if widest <= self.width || longest == SHORTEST {
                break grid;
            }
            longest = longest.saturating_sub((widest - self.width).div_ceil(2)).max(SHORTEST);
        };
        title.into_iter().chain([grid]).chain(prose.into_iter().map(|line| line + "\n")).collect()
    }
}

/// The text, cut to at most `width` columns.
pub(super) fn cut(text: &str, width: usize) -> String {
    let text = printable(text);
    if console::measure_text_width(&text) <= width {
        return text;
    }
    console::truncate_str(&text, width, if width > 0 { "…" } else { "" }).into_owned()
}

/// A state and its causes, with as many whole causes as fit in `width` columns.
pub(super) fn abridge(label: &str, width: usize) -> String {
    let mut ends = label.rmatch_indices('+').map(|(index, _)| index);
    match ends.find(|&end| end + 2 <= width) {
        Some(end) if label.len() > width => format!("{}+…", &label[..end]),
        _ => cut(label, width),
    }
}

/// The text in exactly `width` columns.
pub(super) fn fit(text: &str, width: usize) -> String {
    console::pad_str(&cut(text, width), width, Alignment::Left, None).into_owned()
}
