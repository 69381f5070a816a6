//! Verdicts as a JUnit report, which CI services show as tests.

use std::collections::HashMap;
use std::io::{self, Write};

use quick_junit::{NonSuccessKind, Report, TestCase, TestCaseStatus, TestSuite};

use super::check::{complaint, doubt, explanation};
use crate::measure::check::Verdict;
use crate::report::{Format, caveats, printable};

const NAME: &str = "cyclestack check";

/// One test for each limit, under a name that is the same whether it holds or fails.
pub(crate) fn junit(verdicts: &[Verdict], notes: &[String], out: &mut dyn Write) -> io::Result<()> {
    let same_limit = |a: &Verdict, b: &Verdict| {
        std::ptr::eq(a.bound, b.bound) && a.figure.to_string() == b.figure.to_string()
    };
    let mut names = HashMap::new();
    write(verdicts.chunk_by(same_limit).map(|test| test_case(test, &mut names)), notes, out)
}

/// The report of a check that gave no verdicts.
pub(crate) fn unfinished(cause: &str, out: &mut dyn Write) -> io::Result<()> {
    let mut case = TestCase::new("check", status(NonSuccessKind::Error, cause, ""));
    case.set_classname("cyclestack");
    write([case].into_iter(), &[], out)
}

fn write(
    cases: impl Iterator<Item = TestCase>,
    notes: &[String],
    out: &mut dyn Write,
) -> io::Result<()> {
    let (mut report, mut suite) = (Report::new(NAME), TestSuite::new(NAME));
    suite.add_test_cases(cases).system_out = (!notes.is_empty()).then(|| lines(notes).into());
    let xml = report.add_test_suite(suite).to_string().map_err(io::Error::other)?;
    // Besides control characters, XML has no way to write these two.
    out.write_all(xml.replace(['\u{fffe}', '\u{ffff}'], "\u{fffd}").as_bytes())
}

fn status(kind: NonSuccessKind, message: &str, details: &str) -> TestCaseStatus {
    let mut status = TestCaseStatus::non_success(kind);
    status.set_message(printable(message)).set_description(details);
    status
}

/// `names` counts the tests of each name so far: services merge those that share one.
fn test_case(verdicts: &[Verdict], names: &mut HashMap<String, usize>) -> TestCase {
    let first = &verdicts[0];
    let (place, question) = (&first.bound.place, &first.bound.question);
    let class = format!("{}.{}", question.policy, question.stage);
    let mut name = format!("{} by {}, {}", first.figure, question.granularity, question.rate);
    let uses = names.entry(format!("{class} {name}")).and_modify(|uses| *uses += 1).or_insert(1);
    if *uses > 1 {
        name += &format!(" ({uses})");
    }
    let caveats = lines(&caveats::of_scores(first.measured.scores()));
    let status = match doubt(first) {
        Some(doubt) => status(NonSuccessKind::Error, &doubt, &caveats),
        None if first.holds => TestCaseStatus::success(),
        None => {
            let details = verdicts.iter().filter_map(explanation);
            let details: Vec<_> = details.map(|table| table.render(Format::Table)).collect();
            status(NonSuccessKind::Failure, &complaint(first), &details.join("\n"))
        }
    };
    let mut case = TestCase::new(printable(&name), status);
    case.set_classname(printable(&class)).system_out =
        (!caveats.is_empty()).then(|| caveats.into());
    let file = place.file.as_deref().unwrap_or("".as_ref()).to_string_lossy();
    case.extra.insert("file".into(), printable(&file).into());
    case.extra.insert("line".into(), place.line.unwrap_or(1).to_string().into());
    case
}

fn lines(sentences: &[String]) -> String {
    sentences.iter().map(|sentence| printable(sentence) + "\n").collect()
}
