//! What a reader inferred, counted and doubted, for the user to check.

use std::fmt;

use cyclestack_spec::Caveat;
use serde::Serialize;

use super::{Compression, Format, Producer};

/// A value that a flag can override, and where it came from.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Setting<T> {
    /// From the trace.
    Inferred(T),
    /// From the user.
    Given(T),
}

impl<T> Setting<T> {
    pub(super) fn new(given: Option<T>, inferred: T) -> Setting<T> {
        given.map_or(Setting::Inferred(inferred), Setting::Given)
    }

    /// The value in force.
    pub fn value(&self) -> &T {
        let (Setting::Inferred(value) | Setting::Given(value)) = self;
        value
    }
}

impl<T: fmt::Display> fmt::Display for Setting<T> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Setting::Inferred(value) => write!(f, "{value} (inferred)"),
            Setting::Given(value) => write!(f, "{value} (given)"),
        }
    }
}

/// What became of a trace's records.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Counts {
    /// Committed instructions.
    pub instructions: u64,
    /// Committed records: an instruction is one micro-op or more.
    pub micro_ops: u64,
    /// Squashed records between committed ones.
    pub squashed: u64,
    /// Records before the first committed one or after the last, which are left out.
    pub dropped: u64,
    /// Records whose end the trace does not show, which are left out.
    pub unfinished: u64,
    /// Flushes of every kind, replays and front-end redirects included.
    pub flushes: u64,
    /// The flushes that are replays.
    pub replays: u64,
}

/// How a trace was read. It prints as three lines, a note if flushes were inferred, and its warnings.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Summary {
    /// Its format.
    pub format: Setting<Format>,
    /// Its compression.
    pub compression: Compression,
    /// Kanata: what wrote it, if that is known.
    pub producer: Option<Setting<Producer>>,
    /// gem5: the ticks in a cycle.
    pub tick_period: Option<Setting<u64>>,
    /// The cycles until arrival at dispatch: for gem5, from fetch; for Kanata, from the start of the
    /// stage before dispatch.
    pub frontend_depth: Option<Setting<u64>>,
    /// The dispatch slots in a cycle.
    pub width: Setting<u32>,
    /// The dispatch stage; for gem5, only if it was given.
    pub dispatch_stage: Option<Setting<String>>,
    /// Kanata: the commit stage, where one stands in for `R`.
    pub commit_stage: Option<Setting<String>>,
    /// Kanata: the thread that was read.
    pub thread: Option<Setting<u64>>,
    /// What became of its records.
    pub counts: Counts,
    /// What may make the results differ from what the user expects, one line each.
    pub warnings: Vec<String>,
    /// Those of the warnings that bear on the figures.
    #[serde(skip)]
    caveats: Vec<(Caveat, String)>,
    #[serde(skip)]
    pub(super) flushes_inferred: bool,
}

impl Summary {
    pub(super) fn new(format: Setting<Format>, compression: Compression) -> Summary {
        Summary {
            format,
            compression,
            producer: None,
            tick_period: None,
            frontend_depth: None,
            width: Setting::Inferred(1),
            dispatch_stage: None,
            commit_stage: None,
            thread: None,
            counts: Counts::default(),
            warnings: Vec::new(),
            caveats: Vec::new(),
            flushes_inferred: false,
        }
    }

    /// Adds a warning, with the caveat that it puts on the figures, if any.
    pub(super) fn warn(&mut self, caveat: Option<Caveat>, warning: impl ToString) {
        self.caveats.extend(caveat.map(|caveat| (caveat, warning.to_string())));
        self.warnings.push(warning.to_string());
    }

    /// What makes the figures doubtful, each with the warning that says why and what to do.
    /// A caveat may come more than once.
    #[doc(hidden)]
    pub fn caveats(&self) -> impl Iterator<Item = (Caveat, String)> {
        self.caveats.iter().cloned()
    }

    /// Whether the trace does not state its flushes, so that they were inferred with hindsight.
    #[doc(hidden)]
    pub fn flushes_were_inferred(&self) -> bool {
        self.flushes_inferred
    }
}

impl fmt::Display for Summary {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fn item<T: fmt::Display>(name: &str, setting: &Option<Setting<T>>) -> String {
            setting.as_ref().map(|setting| format!(", {name} {setting}")).unwrap_or_default()
        }
        let Counts { instructions, micro_ops, squashed, dropped, unfinished, flushes, replays } =
            self.counts;
        let origin = item("producer", &self.producer) + &item("thread", &self.thread);
        let shape = [
            item("tick period", &self.tick_period),
            item("front-end depth", &self.frontend_depth),
            item("dispatch stage", &self.dispatch_stage),
            item("commit stage", &self.commit_stage),
        ];
        writeln!(f, "format:  {}, {}{origin}", self.format, self.compression)?;
        writeln!(f, "core:    width {}{}", self.width, shape.concat())?;
        write!(
            f,
            "records: {micro_ops} committed ({instructions} instructions), {squashed} squashed, \
             {dropped} dropped, {unfinished} unfinished; {flushes} flushes, of which {replays} replays"
        )?;
        if self.flushes_inferred && flushes > 0 {
            f.write_str(
                "\nnote:    flushes are inferred with hindsight, so `dip`'s zero bias here holds by \
                 construction",
            )?;
        }
        self.warnings.iter().try_for_each(|warning| write!(f, "\nwarning: {warning}"))
    }
}
