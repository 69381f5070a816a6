//! Tells a trace's format and what wrote it from its start, since no format has a magic number. Of a
//! file that is no trace, it tells what it is.

use niffler::compression::Format;

use super::champsim::{self, Tracer};
use super::crack::Operation;
use super::cvp;
use super::record::{FLAGS, Form, LONGEST, Record, Unread};
use crate::micro_op::Class;
use crate::trace::error::Fault;

/// So many records that follow from one another are no chance.
const CONVINCING: usize = 32;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Layout {
    ChampSim,
    Cloudsuite,
    Cvp1,
    Cbp2025,
}

impl Layout {
    pub fn name(self) -> &'static str {
        ["ChampSim", "ChampSim cloudsuite", "CVP-1", "CBP2025"][self as usize]
    }

    /// The record at the start of `bytes`, and its size.
    #[inline(always)]
    pub fn parse(self, bytes: &[u8]) -> Result<(Record, usize), Unread> {
        match self {
            Layout::ChampSim => champsim::parse::<2>(bytes),
            Layout::Cloudsuite => champsim::parse::<4>(bytes),
            Layout::Cvp1 => cvp::parse::<false>(bytes),
            Layout::Cbp2025 => cvp::parse::<true>(bytes),
        }
    }

    /// The records at the start of `head`, each with its bytes, up to the first that is not one.
    fn records(self, mut head: &[u8]) -> impl Iterator<Item = (Record, &[u8])> {
        std::iter::from_fn(move || {
            let (record, size) = self.parse(head).ok()?;
            Some((record, head.split_off(..size)?))
        })
    }

    /// How many records of `head` follow from the one before, unless too few do for this to be its layout.
    fn fit(self, head: &[u8]) -> Option<usize> {
        let (mut count, mut following, mut rest, mut last) = (0, 0, head, None::<Record>);
        for (record, bytes) in self.records(head) {
            // Where nothing else tells the two apart: only CBP2025 records the flags.
            let foreign = self == Layout::Cvp1 && record.form.destinations.contains(&FLAGS);
            following += usize::from(last.is_none_or(|it| it.leads_to(record.pc)) && !foreign);
            (count, rest, last) = (count + 1, &rest[bytes.len()..], Some(record));
        }
        let whole = rest.is_empty() || count > 1 && matches!(self.parse(rest), Err(Unread::Short));
        (2 * following > count && (whole || following >= CONVINCING)).then_some(following)
    }
}

#[derive(Clone, Copy, Debug)]
pub(in crate::trace) struct Dialect {
    pub(super) layout: Layout,
    /// None unless the records are ChampSim's.
    pub(super) tracer: Option<Tracer>,
}

impl Dialect {
    pub(super) fn operation(self, form: &Form) -> Operation {
        match self.tracer {
            Some(tracer) => champsim::operation(form, tracer),
            None => cvp::operation(form, self.layout == Layout::Cvp1),
        }
    }
}

/// The dialect of the trace that starts with `head`.
pub(in crate::trace) fn recognise(head: &[u8]) -> Result<Dialect, Fault> {
    let layouts = [Layout::Cbp2025, Layout::Cvp1, Layout::Cloudsuite, Layout::ChampSim];
    let fitting = layouts.into_iter().filter_map(|layout| Some((layout, layout.fit(head)?)));
    let (layout, _) =
        fitting.max_by_key(|&(_, fit)| fit).ok_or_else(|| Fault::new(diagnosis(head)))?;
    let champsim = matches!(layout, Layout::ChampSim | Layout::Cloudsuite);
    Ok(Dialect { layout, tracer: champsim.then(|| tracer(layout.records(head))) })
}

fn tracer<'a>(records: impl Iterator<Item = (Record, &'a [u8])>) -> Tracer {
    let (mut aligned, mut odd, mut marks_calls, mut last) = (true, false, false, None);
    for (record, bytes) in records {
        let folds = |last: Record| champsim::folded(&last, &record).is_some();
        aligned &= record.pc.is_multiple_of(4) || last.is_some_and(folds);
        odd |= !record.pc.is_multiple_of(2);
        // Pin leaves "is a branch" clear on calls and returns.
        marks_calls |= matches!(record.form.class, Class::Call | Class::Return) && bytes[8] == 1;
        last = Some(record);
    }
    match (aligned, odd && !marks_calls) {
        (true, _) => Tracer::Converter,
        (_, true) => Tracer::Pin,
        _ => Tracer::Unknown,
    }
}

/// What a file is that starts with `head` and is no trace, and what to do.
fn diagnosis(head: &[u8]) -> String {
    let text = head.iter().take_while(|byte| byte.is_ascii_graphic() || byte.is_ascii_whitespace());
    let line_ends = (1..).zip(text).filter(|&(_, &byte)| byte == b'\n').map(|(end, _)| end);
    let records_at = |&start: &usize| Layout::ChampSim.fit(&head[start..]) >= Some(CONVINCING);
    if head.starts_with(b"version https://git-lfs") {
        "this is a Git LFS pointer, and not the trace itself; fetch that with `git lfs pull`".into()
    } else if head.starts_with(b"CBPNGAmp") {
        "this is a CBP-NG trace, in which only the branches are real: it has no loads, stores or \
         dependences to time; give the CBP2025 trace"
            .into()
    } else if head.get(257..262) == Some(b"ustar") {
        "this is a tar archive; unpack it, and give a trace from it".into()
    } else if niffler::sniff(Box::new(head)).is_ok_and(|(_, format)| format != Format::No) {
        "it is compressed twice; unpack it once".into()
    } else if let Some(start) = line_ends.last().filter(records_at) {
        format!("{start} bytes of text come before its ChampSim records; remove them")
    } else if let Some(size) = (65..=512).find(|&size| has_records_of(size, head)) {
        format!(
            "its records have {size} bytes, and are neither ChampSim's standard ones of 64 nor its \
             cloudsuite ones of 96; a fork of ChampSim wrote them, so convert them or trace again"
        )
    } else {
        "not a gem5 O3PipeView or Kanata trace, nor a ChampSim, CVP-1 or CBP2025 one: it starts \
         with the header or the records of none of them; unpack it if it is packed, or give \
         --trace-format for gem5 or Kanata"
            .into()
    }
}

/// Whether the words that lie `size` bytes apart are the addresses of a run: most are a little above the last.
fn has_records_of(size: usize, head: &[u8]) -> bool {
    let words = head.chunks(size).filter_map(|record| record.first_chunk());
    let pcs: Vec<_> = words.take(1000).map(|&word| u64::from_le_bytes(word)).collect();
    let steps =
        pcs.windows(2).filter(|pair| (1..=LONGEST).contains(&pair[1].wrapping_sub(pair[0])));
    pcs.len() > 4 && 2 * steps.count() >= pcs.len()
}
