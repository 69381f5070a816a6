//! The state of fetch: where it reads, and whether the cache has the bytes.

use cyclestack_spec::{Cause, Causes, Cycle};

use crate::core::config::parameters::{Fetch, LINE_BYTES, Parameters};
use crate::core::memory::Memory;
use crate::core::paths::Walk;
use crate::core::position::Position;
use crate::micro_op::Step;

const NO_LINE: u64 = u64::MAX;

/// Fetch runs on past a taken transfer that the BTB lacks, until decode finds it out.
pub(super) struct Overrun {
    pub transfer: u64,
    pub target: u64,
    /// What is fetched in vain, and how much of it has been.
    pub walk: Walk,
    pub fetched: Position,
    /// The cycle at whose end decode redirects fetch.
    pub until: Cycle,
}

pub(super) struct FrontEnd {
    /// Whether fetch is on the correct path. If not, it is on the `wrong` one until a flush.
    pub on_path: bool,
    pub wrong: Walk,
    pub overrun: Option<Overrun>,
    pub reader: Reader,
    /// From when it stands still until a flush, because a load is bound to be replayed.
    pub halts: Cycle,
    /// Whether the last group waits in the last stage for the one after it.
    pub holding: bool,
}

impl FrontEnd {
    /// An empty front end that fetches the correct path from cycle `resumes` on.
    pub fn new(resumes: Cycle) -> FrontEnd {
        let reader = Reader {
            resumes,
            line: NO_LINE,
            redirected: false,
            second_bank: 0,
            last_byte: 0,
            misses: Causes::NONE,
        };
        FrontEnd {
            on_path: true,
            wrong: Walk::default(),
            overrun: None,
            reader,
            halts: Cycle::NEVER,
            holding: false,
        }
    }

    /// Makes fetch start afresh in cycle `resumes`. That leaves a line buffer as it is.
    pub fn redirect(&mut self, resumes: Cycle, fetch: &Fetch) {
        let kept = fetch.line_buffer && self.reader.misses.is_empty();
        let line = if kept { self.reader.line } else { NO_LINE };
        self.reader = Reader {
            resumes,
            line,
            redirected: true,
            second_bank: 0,
            last_byte: 0,
            misses: Causes::NONE,
        };
        (self.overrun, self.holding) = (None, false);
    }

    /// The instructions that the fetch buffer and the stages hold.
    pub fn capacity(core: &Parameters) -> u32 {
        let Fetch { buffer, depth, width, whole_groups, .. } = core.fetch;
        buffer + if whole_groups { core.width + (depth + 1) * width } else { depth * core.width }
    }

    /// The cycles in which fetch may go on, if it is idle.
    pub fn events(&self) -> [Cycle; 2] {
        [self.reader.resumes, self.overrun.as_ref().map_or(Cycle::NEVER, |it| it.until + 1)]
    }
}

/// Fetch's side of the instruction cache.
pub(super) struct Reader {
    /// The first cycle in which fetch may go on.
    pub resumes: Cycle,
    /// The line that was last asked of the cache, or [`NO_LINE`].
    line: u64,
    /// Whether fetch has yet to start from where it was redirected, with `line` in its buffer.
    redirected: bool,
    /// The first byte of the second bank of this cycle's group, and the last byte that it can hold.
    pub second_bank: u64,
    pub last_byte: u64,
    /// The misses for which the next instruction has waited.
    pub misses: Causes,
}

impl Reader {
    /// Starts this cycle's group with `first`, and returns whether its bytes are there. No later
    /// one of the group may start on a new line.
    #[inline(always)]
    pub fn start_group(
        &mut self,
        first: &Step,
        core: &Parameters,
        memory: &mut Memory,
        now: Cycle,
    ) -> bool {
        let (last, bank) = (first.last_byte(), u64::from(core.fetch.bytes / 2));
        // Where an instruction lies in two banks, the group before it may have read the first.
        let jumped_to = core.fetch.whole_groups && first.pc.wrapping_add(1) != self.last_byte;
        let start = if jumped_to { first.pc.max(last & !(LINE_BYTES - 1)) } else { last };
        self.second_bank = (start | (bank - 1)).wrapping_add(1);
        self.last_byte =
            (start.wrapping_add(bank) | (bank - 1)).min(last | (LINE_BYTES - 1)).max(last);
        let [first, last] = [first.pc, last].map(|byte| byte / LINE_BYTES);
        let mut there = self.line == last;
        if !there {
            there = first == last && !core.fetch.line_buffer && memory.fetch_hits(last, now);
            if there {
                self.line = last;
            } else {
                there = self.has_lines([first, last], core, memory, now);
            }
        }
        self.redirected = false;
        there
    }

    /// Asks the cache for the lines of an instruction, and returns whether they are there now.
    #[inline(never)]
    fn has_lines(
        &mut self,
        [first, last]: [u64; 2],
        core: &Parameters,
        memory: &mut Memory,
        now: Cycle,
    ) -> bool {
        while self.line != last && self.resumes <= now {
            self.line = if self.line == first { last } else { first };
            let access = memory.fetch(self.line, now);
            self.misses |= access.events;
            self.resumes = access.ready;
            if core.fetch.line_buffer {
                let hit = u64::from(core.l1i.latency);
                match (self.redirected, access.events.contains(Cause::IcacheMiss)) {
                    (true, false) => self.resumes = access.ready + hit,
                    (false, true) => self.resumes = Cycle(access.ready.0 - hit),
                    _ => {}
                }
                self.redirected = false;
            }
        }
        self.resumes <= now
    }
}
