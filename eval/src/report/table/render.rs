//! A table's text in each format.

use std::fmt::Write;
use std::io;

use comfy_table::{CellAlignment, presets};

use super::{Cell, Table, escape, printable};

pub(super) fn terminal(table: &Table) -> String {
    let mut grid = comfy_table::Table::new();
    grid.load_preset(presets::NOTHING).set_header(table.header.iter().map(|name| printable(name)));
    let rows = table.rows.iter().chain(&table.summary);
    grid.add_rows(rows.map(|row| row.iter().map(|cell| printable(&cell.plain()))));
    for (column, numeric) in grid.column_iter_mut().zip(table.numeric()) {
        column.set_padding((0, 2));
        column.set_cell_alignment(if numeric { CellAlignment::Right } else { CellAlignment::Left });
    }
    let mut lines: Vec<String> = grid.lines().map(|line| line.trim_end().to_owned()).collect();
    let rule = "-".repeat(lines.iter().map(|line| line.chars().count()).max().unwrap_or(0));
    if !table.summary.is_empty() {
        lines.insert(lines.len().saturating_sub(table.summary.len()), rule.clone());
    }
    lines.insert(lines.len().min(1), rule);
    let title = table.title.iter().map(|title| printable(title) + "\n");
    title
        .chain(lines)
        .chain(table.caveats.iter().chain(&table.notes).map(|note| printable(note)))
        .map(|line| line + "\n")
        .collect()
}

pub(super) fn csv(table: &Table) -> String {
    let mut bytes = Vec::new();
    // Writing to memory cannot fail.
    write_csv(&table.header, &table.rows, &mut bytes).ok();
    String::from_utf8_lossy(&bytes).into_owned()
}

/// Writes each row as it comes.
pub(crate) fn write_csv(
    header: &[impl AsRef<str>],
    rows: impl IntoIterator<Item = impl AsRef<[Cell]>>,
    out: &mut dyn io::Write,
) -> io::Result<()> {
    let field = |cell: &Cell| match cell {
        Cell::Text(text) => escape::spreadsheet(text),
        cell => cell.plain(),
    };
    // The crate's own conversion would hide a closed pipe.
    let cause = |error: csv::Error| match error.kind() {
        csv::ErrorKind::Io(cause) => io::Error::new(cause.kind(), error),
        _ => error.into(),
    };
    let mut writer = csv::WriterBuilder::new().flexible(true).from_writer(out);
    writer.write_record(header.iter().map(|it| escape::spreadsheet(it.as_ref()))).map_err(cause)?;
    for row in rows {
        writer.write_record(row.as_ref().iter().map(field)).map_err(cause)?;
    }
    writer.flush()
}

pub(super) fn markdown(table: &Table) -> String {
    let line = |cells: Vec<String>| format!("| {} |\n", cells.join(" | "));
    let plain = |cell: &Cell| escape::markdown(&cell.plain());
    let bold = |cell: &Cell| {
        if cell.plain().is_empty() { String::new() } else { format!("**{}**", plain(cell)) }
    };
    let mut text: String =
        table.title.iter().map(|title| format!("**{}**\n\n", escape::markdown(title))).collect();
    text += &line(table.header.iter().map(|name| escape::markdown(name)).collect());
    let rule = |numeric| if numeric { "--:" } else { "---" }.to_owned();
    text += &line(table.numeric().into_iter().map(rule).collect());
    text.extend(table.rows.iter().map(|row| line(row.iter().map(plain).collect())));
    text.extend(table.summary.iter().map(|row| line(row.iter().map(bold).collect())));
    text.extend(
        table
            .caveats
            .iter()
            .chain(&table.notes)
            .map(|note| format!("\n{}\n", escape::markdown(note))),
    );
    text
}

/// A bare `tabular`, for the author's own float. Title and notes are comments.
pub(super) fn latex(table: &Table) -> String {
    let line = |cells: Vec<String>| {
        cells.iter().map(|cell| escape::latex(cell)).collect::<Vec<_>>().join(" & ") + " \\\\\n"
    };
    let lines = |rows: &[Vec<Cell>]| {
        rows.iter().map(|row| line(row.iter().map(Cell::plain).collect())).collect::<String>()
    };
    let columns: String =
        table.numeric().into_iter().map(|numeric| if numeric { 'r' } else { 'l' }).collect();
    let mut text = String::new();
    for comment in table.title.iter().chain(&table.notes) {
        writeln!(text, "% {}", printable(comment)).ok();
    }
    text += &format!(
        "\\begin{{tabular}}{{{columns}}}\n\\toprule\n{}\\midrule\n{}",
        line(table.header.clone()),
        lines(&table.rows)
    );
    if !table.summary.is_empty() {
        text += &format!("\\midrule\n{}", lines(&table.summary));
    }
    text += "\\bottomrule\n";
    for line in table.caveats.iter().flat_map(|caveat| textwrap::wrap(caveat, 80)) {
        let (columns, line) = (table.header.len().max(1), escape::latex(&line));
        writeln!(text, "\\multicolumn{{{columns}}}{{l}}{{\\footnotesize {line}}} \\\\").ok();
    }
    text + "\\end{tabular}\n"
}

pub(super) fn html(table: &Table) -> maud::Markup {
    let numeric = table.numeric();
    let rows = |rows: &[Vec<Cell>]| {
        maud::html! {
            @for row in rows {
                tr {
                    @for (index, (cell, &numeric)) in row.iter().zip(&numeric).enumerate() {
                        @let text = printable(&cell.plain());
                        td.number[numeric] { @if index == 0 { div { (text) } } @else { (text) } }
                    }
                }
            }
        }
    };
    maud::html! {
        div.scroll tabindex="0" {
            table {
                thead {
                    tr {
                        @for (name, &numeric) in table.header.iter().zip(&numeric) {
                            th.number[numeric] { (printable(name)) }
                        }
                    }
                }
                tbody { (rows(&table.rows)) }
                @if !table.summary.is_empty() { tfoot { (rows(&table.summary)) } }
            }
        }
    }
}
