//! Verdicts as a JUnit report, which CI services show as tests.

use std::collections::HashMap;
use std::io::{self, Write};

use quick_xml::Writer;
use quick_xml::events::{BytesDecl, BytesText, Event};

use super::check::{complaint, doubt, explanation};
use crate::measure::check::{Outcome, Verdict};
use crate::report::{Format, caveats, printable};

/// One test for each limit, under a name that is the same whether it holds or fails.
pub(crate) fn junit(verdicts: &[Verdict], notes: &[String], out: &mut dyn Write) -> io::Result<()> {
    let same_limit = |a: &Verdict, b: &Verdict| {
        std::ptr::eq(a.bound, b.bound) && a.figure.to_string() == b.figure.to_string()
    };
    let tests: Vec<&[Verdict]> = verdicts.chunk_by(same_limit).collect();
    let count = |outcome| tests.iter().filter(|test| test[0].outcome() == outcome).count();
    let counts = [tests.len(), count(Outcome::Fail), count(Outcome::Doubt)];
    let mut names = HashMap::new();
    document(counts, out, |xml| {
        tests.iter().try_for_each(|test| test_case(xml, test, &mut names))?;
        if notes.is_empty() { Ok(()) } else { system_out(xml, notes) }
    })
}

/// The report of a check that gave no verdicts.
pub(crate) fn unfinished(cause: &str, out: &mut dyn Write) -> io::Result<()> {
    document([1, 0, 1], out, |xml| {
        let case = xml.create_element("testcase");
        let case = case.with_attributes([("classname", "cyclestack"), ("name", "check")]);
        case.write_inner_content(|xml| outcome(xml, "error", cause, "")).map(drop)
    })
}

fn outcome(xml: &mut Xml, name: &str, message: &str, details: &str) -> io::Result<()> {
    let message = legal(&printable(message));
    let element = xml.create_element(name).with_attribute(("message", message.as_str()));
    element.write_text_content(BytesText::new(&legal(details))).map(drop)
}

type Xml<'a> = Writer<&'a mut dyn Write>;

/// `counts` are of the tests, the failures and the errors.
fn document(
    counts: [usize; 3],
    out: &mut dyn Write,
    cases: impl FnOnce(&mut Xml) -> io::Result<()>,
) -> io::Result<()> {
    let [tests, failures, errors] = counts.map(|count| count.to_string());
    let totals = [
        ("name", "cyclestack check"),
        ("tests", &tests),
        ("failures", &failures),
        ("errors", &errors),
    ];
    let mut xml: Xml = Writer::new_with_indent(out, b' ', 2);
    xml.write_event(Event::Decl(BytesDecl::new("1.0", Some("UTF-8"), None)))?;
    xml.create_element("testsuites").with_attributes(totals).write_inner_content(|xml| {
        xml.create_element("testsuite").with_attributes(totals).write_inner_content(cases).map(drop)
    })?;
    writeln!(xml.into_inner())
}

/// `names` counts the tests of each name so far: services merge those that share one.
fn test_case(
    xml: &mut Xml,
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
    let caveats = caveats::of_scores(first.measured.scores());
    if first.outcome() == Outcome::Pass && caveats.is_empty() {
        return case.write_empty().map(drop);
    }
    let content = |xml: &mut Xml| {
        if let Some(doubt) = doubt(first) {
            outcome(xml, "error", &doubt, &lines(&caveats))?;
        } else if !first.holds {
            let details = verdicts.iter().filter_map(explanation);
            let details: Vec<_> = details.map(|table| table.render(Format::Table)).collect();
            outcome(xml, "failure", &complaint(first), &details.join("\n"))?;
        }
        system_out(xml, &caveats)
    };
    case.write_inner_content(content).map(drop)
}

fn lines(sentences: &[String]) -> String {
    sentences.iter().map(|sentence| printable(sentence) + "\n").collect()
}

fn system_out(xml: &mut Xml, sentences: &[String]) -> io::Result<()> {
    let text = legal(&lines(sentences));
    xml.create_element("system-out").write_text_content(BytesText::new(&text)).map(drop)
}

/// Besides control characters, XML has no way to write these two.
fn legal(text: &str) -> String {
    text.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}")
}
