//! Reads gem5's O3PipeView trace: a record is a `fetch` line, a line per stage and a `retire` line.

mod fields;
mod order;

use cyclestack_spec::{Caveat, Pc};
use memchr::{memchr, memmem};

use super::Setting;
use super::error::{Fault, Stop, excerpt};
use super::input::Text;
use super::listing::Listing;
use super::pass::Pass;
use super::raw::{NEVER, RawLifetime, Tick};
use fields::Fields;
use order::Order;

const MARKER: &[u8] = b"O3PipeView:";

pub(super) fn is_trace(head: &[u8]) -> bool {
    memmem::find(head, MARKER).is_some()
}

/// Whether this is the start of what gem5's `o3-pipeview.py` draws.
pub(super) fn is_chart(head: &[u8]) -> bool {
    memmem::find(head, b"// f = fetch, d = decode").is_some()
}

/// Whether this is gem5's banner, or what another debug flag prints: `TICK: OBJECT: TEXT`.
pub(super) fn is_other_output(head: &[u8]) -> bool {
    let mut fields = Fields(head);
    let is_traced = fields.number().is_some() && fields.rest_of_line().contains(&b':');
    is_traced || memmem::find(head, b"gem5 Simulator System").is_some()
}

pub(super) fn read(text: &mut Text, listing: &mut Listing, pass: &mut Pass) -> Result<(), Stop> {
    let enters_at_rename = match pass.options.dispatch_stage.as_deref() {
        None | Some("dispatch") => false,
        Some("rename") => true,
        Some(_) => {
            return Err(
                Fault::new("for a gem5 trace, --dispatch-stage is `dispatch` or `rename`").into()
            );
        }
    };
    pass.summary.dispatch_stage = pass.options.dispatch_stage.clone().map(Setting::Given);
    let mut reader = Reader {
        enters_at_rename,
        reads_front_end: true,
        front_end: [NEVER; 2],
        order: Order::new(pass),
        marker: memmem::Finder::new(MARKER),
        listing,
        line: 0,
        open: None,
        latest: 0,
        headless: false,
    };
    while let Some(block) = text.block(reader.line, reader.latest)? {
        reader.read_lines(block, pass)?;
        let depth_is_shown = pass.begun() && pass.calibrator.depth_doubt().is_none();
        reader.reads_front_end = enters_at_rename || !depth_is_shown;
    }
    // A last line without its newline counts only if a colon proves its retire tick whole.
    let tail = text.head();
    let whole = memmem::find(tail, b":retire:").is_some_and(|at| tail[at + 8..].contains(&b':'));
    if whole {
        reader.read_lines(&[tail, b"\n"].concat(), pass)?;
    }
    if reader.headless {
        pass.summary.warn(
            Some(Caveat::Truncated),
            "the trace starts inside a record, so its start is missing",
        );
    }
    if reader.open.is_some() || text.truncated() || !(whole || tail.trim_ascii().is_empty()) {
        pass.summary.counts.unfinished += u64::from(reader.open.is_some());
        pass.summary.warn(
            Some(Caveat::Truncated),
            format!(
                "the trace is cut short after line {}; its whole records are used",
                reader.line
            ),
        );
    }
    reader.order.finish(pass)
}

struct Reader<'a> {
    order: Order,
    marker: memmem::Finder<'static>,
    listing: &'a mut Listing,
    line: u64,
    /// The record whose `retire` line is still to come, and its sequence number.
    open: Option<(u64, RawLifetime)>,
    /// The number of the latest `fetch` line; 0 before the first.
    latest: u64,
    /// Whether stage lines came before the first `fetch` line.
    headless: bool,
    enters_at_rename: bool,
    /// Whether `decode` and `rename` lines are read. That takes time, and they matter only while
    /// the front end's depth is in doubt.
    reads_front_end: bool,
    /// The open record's ticks at those two stages.
    front_end: [Tick; 2],
}

impl Reader<'_> {
    /// Reads whole lines. Each is parsed from its start, and its end is found on the way.
    fn read_lines(&mut self, mut rest: &[u8], pass: &mut Pass) -> Result<(), Stop> {
        while !rest.is_empty() {
            self.line += 1;
            let body = match rest.strip_prefix(MARKER) {
                Some(body) if body.first() != Some(&b' ') => body,
                _ => self.skip_prefix(rest),
            };
            let mut fields = Fields(body);
            if fields.keyword(b"fetch:") {
                self.fetch(&mut fields, rest)?;
            } else if fields.keyword(b"dispatch:") {
                let tick = fields.stage_tick().ok_or_else(|| self.malformed(rest))?;
                self.current(rest)?.into_iter().for_each(|record| record.dispatched = tick);
            } else if fields.keyword(b"issue:") {
                let tick = fields.stage_tick().ok_or_else(|| self.malformed(rest))?;
                self.current(rest)?.into_iter().for_each(|record| record.issued = tick);
            } else if fields.keyword(b"retire:") {
                let tick = fields.stage_tick().ok_or_else(|| self.malformed(rest))?;
                self.current(rest)?.into_iter().for_each(|record| record.committed = tick);
                if let Some((number, mut record)) = self.open.take() {
                    if self.reads_front_end {
                        let [decoded, renamed] = std::mem::replace(&mut self.front_end, [NEVER; 2]);
                        if self.enters_at_rename {
                            record.dispatched = renamed;
                        }
                        let ticks = [record.fetched, decoded, renamed, record.dispatched];
                        pass.calibrator.stage_times.observe(ticks);
                    }
                    self.order.push(number, record, pass)?;
                }
            } else if self.reads_front_end {
                if fields.keyword(b"decode:") {
                    self.front_end[0] = fields.stage_tick().unwrap_or(NEVER);
                } else if fields.keyword(b"rename:") {
                    self.front_end[1] = fields.stage_tick().unwrap_or(NEVER);
                }
            }
            rest = fields.next_line();
        }
        Ok(())
    }

    /// What follows the marker in a line that starts with a debug flag's name or a time stamp.
    /// In a line of some other kind, that line's newline.
    fn skip_prefix<'t>(&self, rest: &'t [u8]) -> &'t [u8] {
        let end = memchr(b'\n', rest).unwrap_or(rest.len());
        let mut bodies = self.marker.find_iter(&rest[..end]).map(|at| &rest[at + MARKER.len()..]);
        bodies.find(|body| body.first() != Some(&b' ')).unwrap_or(&rest[end..])
    }

    /// Reads `tick:address:micro-op:sequence number:disassembly`.
    #[inline]
    fn fetch(&mut self, fields: &mut Fields, line: &[u8]) -> Result<(), Fault> {
        if let Some((_, record)) = &self.open {
            let fault = "this record has no `retire` line before the next `fetch` line";
            return Err(broken_record(record.line, fault, line));
        }
        let numbers = (|| {
            let (tick, pc) = (fields.tick()?, fields.address()?);
            Some((tick, pc, u32::try_from(fields.number()?).ok()?, fields.number()?))
        })();
        let (tick, pc, micro_op, number) = numbers.ok_or_else(|| self.malformed(line))?;
        let mut record =
            RawLifetime { micro_op, entered: tick, ..RawLifetime::new(self.line, tick) };
        self.listing.describe(&mut record, Pc(pc), fields.rest_of_line())?;
        (self.open, self.latest) = (Some((number, record)), self.line);
        Ok(())
    }

    /// The record that a stage's line belongs to; none in a trace that starts inside one.
    #[inline]
    fn current(&mut self, line: &[u8]) -> Result<Option<&mut RawLifetime>, Fault> {
        match &mut self.open {
            Some((_, record)) => Ok(Some(record)),
            None if self.latest > 0 => {
                Err(broken_record(self.line, "this line follows no `fetch` line", line))
            }
            None => {
                self.headless = true;
                Ok(None)
            }
        }
    }

    #[cold]
    fn malformed(&self, line: &[u8]) -> Fault {
        let shown = excerpt(Fields(line).rest_of_line());
        Fault::at(self.line, format!("a number is missing, malformed or too large in `{shown}`"))
    }
}

/// The lines of a record do not stand together. `text` starts with the line that showed it.
#[cold]
fn broken_record(line: u64, fault: &str, text: &[u8]) -> Fault {
    // BOOM starts each line with the instruction's number and a semicolon.
    let after_number = text.iter().find(|byte| !byte.is_ascii_digit() && **byte != b' ');
    let cause = if after_number == Some(&b';') {
        "this is BOOM's raw output, with one event a line; gather its records with BOOM's \
         `util/pipeview-helper.py -f FILE`"
    } else {
        "lines were lost, or two writers shared the file"
    };
    Fault::at(line, format!("{fault}: {cause}"))
}
