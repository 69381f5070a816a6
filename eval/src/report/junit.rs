//! Verdicts as a JUnit report, which CI services show as tests.

use std::collections::HashMap;
use std::io::{self, Write};

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use super::check::{complaint, explanation};
use crate::measure::check::Verdict;
use crate::report::{Format, printable};

/// One test for each limit, under a name that is the same whether it holds or fails.
pub(crate) fn junit(verdicts: &[Verdict], out: &mut dyn Write) -> io::Result<()> {
    let same_limit = |a: &Verdict, b: &Verdict| {
        std::ptr::eq(a.bound, b.bound) && a.figure.to_string() == b.figure.to_string()
    };
    let tests: Vec<&[Verdict]> = verdicts.chunk_by(same_limit).collect();
    let failures = tests.iter().filter(|test| !test[0].holds).count().to_string();
    let count = tests.len().to_string();
    let totals = [("name", "cyclestack check"), ("tests", &count), ("failures", &failures)];

    let mut xml = Writer::new_with_indent(&mut *out, b' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    xml.create_element("testsuites").with_attributes(totals).write_inner_content(|xml| {
        let suite = xml.create_element("testsuite").with_attributes(totals);
        suite.with_attribute(("errors", "0")).write_inner_content(|xml| {
            let mut names = HashMap::new();
            tests.iter().try_for_each(|test| test_case(xml, test, &mut names))
        })?;
        Ok(())
    })?;
    writeln!(out)
}

/// `names` counts the tests of each name so far: services merge those that share one.
fn test_case(
    xml: &mut Writer<impl Write>,
    verdicts: &[Verdict],
    names: &mut HashMap<String, usize>,
) -> io::Result<()> {
    let first = &verdicts[0];
    let (place, question) = (&first.bound.place, &first.bound.question);
    let class = format!("{}.{}", question.policy, question.stage);
    let mut name = format!("{} by {}, {}", first.figure, question.granularity, question.rate);
    let uses = names.entry(format!("{class} {name}")).and_modify(|uses| *uses += 1).or_insert(1);
    if *uses > 1 {
        name += &format!(" ({uses})");
    }
    let (file, line) = (
        place.file.as_deref().unwrap_or("".as_ref()).to_string_lossy(),
        place.line.unwrap_or(1).to_string(),
    );
    let attributes = [("classname", &*class), ("name", &name), ("file", &file), ("line", &line)]
        .map(|(key, value)| (key, legal(&printable(value))));
    let case = xml.create_element("testcase");
    let case = case.with_attributes(attributes.iter().map(|(key, value)| (*key, value.as_str())));
    if first.holds {
        return case.write_empty().map(drop);
    }
    let details = verdicts.iter().filter_map(explanation).map(|table| table.render(Format::Table));
    let details = legal(&details.collect::<Vec<_>>().join("\n"));
    let message = legal(&printable(&complaint(first)));
    case.write_inner_content(|xml| {
        let failure = xml.create_element("failure").with_attribute(("message", message.as_str()));
        failure.write_text_content(BytesText::new(&details)).map(drop)
    })
    .map(drop)
}

/// Besides control characters, XML has no way to write these two.
fn legal(text: &str) -> String {
    text.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}
