//! Tables of results, and their text in every format. Users' text stays text in each.

mod escape;
mod render;

pub(crate) use escape::latex as latex_text;
pub(crate) use render::write_csv;

pub(crate) use crate::run::printable;

/// A format of results.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub(crate) enum Format {
    /// Aligned text, for a terminal
    #[default]
    Table,
    /// One header row, then every row
    Csv,
    /// For scripts, at full precision
    Json,
    /// For a README or a pull request
    Markdown,
    /// For a paper; needs the booktabs package
    Latex,
    /// One page, from functions down to instructions
    Html,
    /// A figure of the costliest places
    Svg,
    /// For pprof
    Pprof,
    /// For flame graphs
    Folded,
}

impl Format {
    /// Those that any table has. The others are for profiles.
    pub const OF_TABLES: [Format; 5] =
        [Format::Table, Format::Csv, Format::Json, Format::Markdown, Format::Latex];

    /// Whether it is read by people, who also get titles, summaries and notes.
    pub fn for_people(self) -> bool {
        !matches!(self, Format::Csv | Format::Json)
    }
}

/// One value. Numbers are set flush right.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) enum Cell {
    #[default]
    Blank,
    Text(String),
    Integer(u64),
    /// A value, and the decimals with which it is printed.
    Number(f64, usize),
    /// Text of our own that is aligned like a number, such as `1.2 ± 0.1`.
    Figure(String),
    /// What people read, and the same for scripts: cells that each add a suffix to the column's name.
    Split(Box<Cell>, Vec<(&'static str, Cell)>),
}

impl From<Option<u64>> for Cell {
    fn from(count: Option<u64>) -> Cell {
        count.map_or(Cell::Blank, Cell::Integer)
    }
}

impl Cell {
    pub fn text(text: impl ToString) -> Cell {
        Cell::Text(text.to_string())
    }

    /// A number, or a blank for none.
    pub fn number(value: impl Into<Option<f64>>, decimals: usize) -> Cell {
        value.into().map_or(Cell::Blank, |value| Cell::Number(value, decimals))
    }

    /// A figure, or a blank for none.
    pub fn figure(figure: Option<impl ToString>) -> Cell {
        figure.map_or(Cell::Blank, |figure| Cell::Figure(figure.to_string()))
    }

    fn is_numeric(&self) -> bool {
        match self {
            Cell::Split(shown, _) => shown.is_numeric(),
            cell => !matches!(cell, Cell::Blank | Cell::Text(_)),
        }
    }

    fn plain(&self) -> String {
        match self {
            Cell::Split(shown, _) => shown.plain(),
            Cell::Blank => String::new(),
            Cell::Text(text) | Cell::Figure(text) => text.clone(),
            Cell::Integer(value) => value.to_string(),
            Cell::Number(value, decimals) => signed(*value, *decimals).replace('+', ""),
        }
    }
}

/// A change, as in `+1.2`. What rounds to zero has no sign.
pub(crate) fn signed(value: f64, decimals: usize) -> String {
    let text = format!("{value:+.decimals$}");
    if text.chars().all(|c| "+-0.".contains(c)) { text[1..].into() } else { text }
}

/// Rows under a header. The title, summary, caveats and notes appear only in the formats for people.
#[derive(Clone, Debug, Default, PartialEq)]
pub(crate) struct Table {
    pub title: Option<String>,
    pub header: Vec<String>,
    pub rows: Vec<Vec<Cell>>,
    /// Rows under a rule, such as the mean.
    pub summary: Vec<Vec<Cell>>,
    /// As notes, but LaTeX prints them too.
    pub caveats: Vec<String>,
    pub notes: Vec<String>,
}

impl Table {
    pub fn new(header: impl IntoIterator<Item = impl ToString>) -> Table {
        Table {
            header: header.into_iter().map(|name| name.to_string()).collect(),
            ..Table::default()
        }
    }

    pub fn titled(self, title: impl ToString) -> Table {
        Table { title: Some(title.to_string()), ..self }
    }

    pub fn with_rows(self, rows: impl IntoIterator<Item = Vec<Cell>>) -> Table {
        Table { rows: rows.into_iter().collect(), ..self }
    }

    /// With one more column, which has the same value in every row.
    pub fn with_column(mut self, name: &str, value: Cell) -> Table {
        self.header.push(name.into());
        self.rows.iter_mut().for_each(|row| row.push(value.clone()));
        self
    }

    pub fn noted(mut self, notes: impl IntoIterator<Item = impl ToString>) -> Table {
        self.notes.extend(notes.into_iter().map(|note| note.to_string()));
        self
    }

    /// This table with plain names for its columns, and one value in each.
    pub fn for_scripts(&self) -> Table {
        let parts = |cell: &Cell| match cell {
            Cell::Split(_, parts) => parts.clone(),
            cell => vec![("", cell.clone())],
        };
        let header = self.header.iter().enumerate().flat_map(|(column, name)| {
            let name = name.replace('%', "pct").replace(['(', ')'], "").replace([' ', '/'], "_");
            let first = self.rows.first().and_then(|row| row.get(column)).unwrap_or(&Cell::Blank);
            parts(first).into_iter().map(move |(suffix, _)| name.to_lowercase() + suffix)
        });
        let cells = |row: &Vec<Cell>| row.iter().flat_map(parts).map(|(_, cell)| cell).collect();
        Table::new(header).with_rows(self.rows.iter().map(cells))
    }

    pub fn push(&mut self, row: impl IntoIterator<Item = Cell>) {
        self.rows.push(row.into_iter().collect());
    }

    /// The text, which ends with a newline.
    pub fn render(&self, format: Format) -> String {
        match format {
            Format::Csv => render::csv(self),
            Format::Json => format!("{:#}\n", self.json()),
            Format::Markdown => render::markdown(self),
            Format::Latex => render::latex(self),
            _ => render::terminal(self),
        }
    }

    /// The rows as an HTML `table` that scrolls sideways, without title and notes.
    pub fn html(&self) -> maud::Markup {
        render::html(self)
    }

    /// An array with one object for each row.
    pub fn json(&self) -> serde_json::Value {
        let value = |cell: &Cell| match cell {
            Cell::Blank => serde_json::Value::Null,
            Cell::Text(text) | Cell::Figure(text) => text.as_str().into(),
            Cell::Split(..) => cell.plain().into(),
            Cell::Integer(value) => (*value).into(),
            Cell::Number(value, _) => (*value).into(),
        };
        let object = |row: &Vec<Cell>| {
            serde_json::Value::Object(
                self.header.iter().cloned().zip(row.iter().map(value)).collect(),
            )
        };
        self.rows.iter().map(object).collect()
    }

    /// Whether each column holds numbers.
    fn numeric(&self) -> Vec<bool> {
        let numeric = |column: usize| {
            let mut cells = self.rows.iter().filter_map(|row| row.get(column));
            cells.any(Cell::is_numeric)
        };
        (0..self.header.len()).map(numeric).collect()
    }
}

/// Several tables in a format for people, a blank line apart.
pub(crate) fn render_all(tables: &[Table], format: Format) -> String {
    tables.iter().map(|table| table.render(format)).collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    fn hostile() -> Table {
        let mut table = Table::new(["name", "error %"]).titled("50% & more");
        table.push([Cell::text("a<b>&\"c_1%|\\"), Cell::number(1.256, 2)]);
        table.push([Cell::text("=1+1\u{1b}[2J"), Cell::Blank]);
        table.summary.push(vec![Cell::text("[mean]"), Cell::Figure("1.3 ± 0.1".into())]);
        table
    }

    #[test]
    fn csv_quotes_text_defuses_formulas_and_has_no_summary() {
        let expected = "name,error %\n\"a<b>&\"\"c_1%|\\\",1.26\n'=1+1\\u{1b}[2J,\n";
        assert_eq!(hostile().render(Format::Csv), expected);
    }

    #[test]
    fn markdown_and_latex_escape_what_they_would_read_as_markup() {
        let markdown = hostile().render(Format::Markdown);
        assert!(markdown.contains(r#"| a\<b\>\&"c\_1%\|\\ | 1.26 |"#), "{markdown}");
        let latex = hostile().render(Format::Latex);
        let row = r"a\textless{}b\textgreater{}\&\texttt{\char34}c\_1\%\textbar{}\textbackslash{} & 1.26 \\";
        assert!(latex.contains(row) && latex.contains(r"{[}mean{]} & 1.3 $\pm$ 0.1 \\"), "{latex}");
    }

    #[test]
    fn what_rounds_to_zero_has_no_sign() {
        assert_eq!(
            [-0.04, 0.04, -0.06, 10.0].map(|it| signed(it, 1)),
            ["0.0", "0.0", "-0.1", "+10.0"]
        );
        assert_eq!(
            [-0.0, -1e-9, 0.5].map(|it| Cell::Number(it, 2).plain()),
            ["0.00", "0.00", "0.50"]
        );
    }

    #[test]
    fn a_terminal_gets_no_control_characters() {
        let text = hostile().render(Format::Table);
        assert!(text.contains("=1+1\\u{1b}[2J") && !text.contains('\u{1b}'), "{text}");
    }
}
