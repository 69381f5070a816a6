//! Every parameter of a core, in the shape of a core file. Times are in cycles unless named otherwise.

use serde::{Deserialize, Serialize};

/// The bytes of a cache line, at every level.
pub(crate) const LINE_BYTES: u64 = 64;
/// The most tagged tables that TAGE has.
pub(crate) const TAGE_TABLES: usize = 8;
/// The registers of each file that hold committed state, and so are never free.
pub(crate) const ARCHITECTURAL_REGISTERS: u32 = 32;

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Parameters {
    pub name: String,
    pub clock_ghz: f64,
    /// W, the dispatch slots in a cycle.
    pub width: u32,
    pub issue_width: u32,
    pub commit_width: u32,
    /// The least time from dispatch to issue.
    pub issue_delay: u32,
    /// The least time from a result to its commit, and from issue to commit. A branch's flush comes
    /// one cycle short of them.
    pub commit_delay: u32,
    pub execute_depth: u32,
    /// How much later than in the next cycle dispatch can use an entry that issue or commit frees.
    pub release_delay: u32,
    /// Whether a load or store keeps its entry of an issue queue until it has its result.
    pub memory_keeps_entries: bool,
    /// Whether slot w of dispatch needs more than w free entries in every issue queue.
    pub any_queue_holds: bool,
    pub rob: u32,
    /// Whether instructions move in rows: the next `width`, counted from the last flush, as far as the
    /// front end has them. Dispatch takes from one row in a cycle, and commit from as many as
    /// `commit_width` spans.
    pub rob_rows: bool,
    pub load_queue: u32,
    pub store_queue: u32,
    /// Physical registers, the architectural ones included.
    pub integer_registers: u32,
    pub float_registers: u32,
    /// Unresolved branches, indirect jumps and returns in the window.
    pub branch_tags: u32,
    /// How much longer than its entry of the issue queue a transfer keeps its tag.
    pub branch_tag_delay: u32,
    /// Whether a misprediction restores the rename map at once, with no walk of the window.
    pub branch_checkpoints: bool,
    /// The squashed entries that a walk of the window undoes in a cycle.
    pub recovery_width: u32,
    /// From the end of a walk until dispatch goes on.
    pub recovery_delay: u32,
    /// Whether commit makes the walk, from the cycle of the flush on, and meanwhile commits nothing.
    pub recovery_stops_commit: bool,
    /// Whether a flush frees the integer divider of a division that it removes.
    pub flushes_free_divider: bool,
    /// Added to the redirect after a system call or an interrupt.
    pub trap_latency: u32,
    /// Whether a CSR access flushes, besides running alone.
    pub csr_flushes: bool,
    /// Whether every instruction that runs alone waits for the stores and misses before it, and a fence
    /// or an atomic access flushes.
    pub strict_barriers: bool,
    /// Added before an instruction that runs alone issues, and again before the next dispatches.
    pub serialize_delay: u32,
    /// Entries of the memory-dependence predictor. With none, a load never waits for an address.
    pub store_sets: u32,
    /// Whether a store's address issues without waiting for its data.
    pub split_stores: bool,
    /// A load that goes before an older store is replayed if both touch one aligned block of this size.
    pub dependence_bytes: u32,
    /// Whether that happens when the store issues, and not when the load is the oldest instruction.
    pub early_replays: bool,
    /// Whether the front end stops from when the store is done until then.
    pub replays_stop_fetch: bool,
    /// Whether a load that cannot go on waits in the load queue, and not in its issue queue. It tries
    /// again through the last load port, and committed stores write through the first.
    pub load_retries: bool,
    /// Whether a load then also waits for the older loads of the same bytes.
    pub ordered_loads: bool,
    /// Whether a miss in the L1D goes through the steps of BOOM's MSHRs.
    pub line_buffers: bool,
    pub fetch: Fetch,
    pub predictor: Predictor,
    pub queues: Vec<Queue>,
    pub latency: Latency,
    pub l1i: Cache,
    pub l1d: Cache,
    pub l2: Cache,
    pub llc: Cache,
    pub tlb: Tlb,
    pub dram: Dram,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Fetch {
    /// Instructions a cycle, from one line and up to the first taken transfer.
    pub width: u32,
    /// Bytes a cycle, from two adjacent banks of half as many.
    pub bytes: u32,
    /// Fetch groups between fetch and commit; 0 for any number.
    pub target_queue: u32,
    /// Instructions that can wait for dispatch, beside those in the stages.
    pub buffer: u32,
    /// From fetch to arrival at dispatch.
    pub depth: u32,
    /// From fetching a direct jump that the BTB lacks to fetching its target.
    pub decode_depth: u32,
    /// Idle cycles after a taken transfer.
    pub taken_penalty: u32,
    /// Idle cycles between a flush and the next fetch.
    pub redirect_delay: u32,
    /// Whether fetch reads from a buffer of one line. It asks for the next line an L1I hit ahead,
    /// but after a redirect to another line it waits for that hit.
    pub line_buffer: bool,
    /// Whether a group is never cut short for lack of room: each stage holds one, and the buffer takes
    /// one when it has room for `width` instructions.
    pub whole_groups: bool,
    /// Whether a group with a short forward branch, and nothing taken, waits for the group after it.
    pub holds_short_branches: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Predictor {
    pub bimodal_entries: u32,
    /// Entries in the largest of TAGE's tagged tables.
    pub tage_entries: u32,
    /// For each tagged table, the shortest history first: how many times smaller it is than that.
    pub tage_divisors: Vec<u32>,
    pub tage_tag_bits: Vec<u32>,
    /// The columns of each table. A branch's address picks one, and its history a row.
    pub tage_columns: u32,
    /// The branches of history that the first and the last of those tables see.
    pub min_history: u32,
    pub max_history: u32,
    pub loop_entries: u32,
    pub btb_entries: u32,
    pub btb_ways: u32,
    /// A target that the micro-BTB lacks comes a cycle late. With no entries, none does.
    pub micro_btb_entries: u32,
    pub return_stack: u32,
    /// With none, the BTB predicts indirect jumps.
    pub indirect_entries: u32,
    /// With 0, each of two tables has those entries. Otherwise one table has, in so many ways.
    pub indirect_ways: u32,
    /// The low bits of an address that the tables ignore, store sets included.
    pub address_shift: u32,
    /// Whether jumps, calls and returns enter TAGE's history, as taken.
    pub jumps_in_history: bool,
    /// Whether decode follows a branch that is predicted taken and that the BTB lacks.
    pub decode_takes_branches: bool,
    /// Whether a target is learnt when its transfer flushes, and not when that commits.
    pub learns_targets_at_flush: bool,
    /// gem5 24.0's fault: a mispredicted 2-byte branch is learnt as taken, to wherever it went.
    pub compressed_branch_fault: bool,
    pub tage_variant: TageVariant,
    /// Whether the history has one outcome for each bank of a fetch group, and not for each branch.
    pub history_by_bank: bool,
    /// Whether every flush but that of a misprediction clears the history.
    pub flushes_clear_history: bool,
    /// Whether a flush repairs the top of the return stack alone.
    pub repairs_top_return: bool,
    /// Whether the micro-BTB and the BTB predict whole groups, and are overruled in later cycles.
    pub late_overrides: bool,
}

/// Whose hash, and whose rules for using and replacing entries.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum TageVariant {
    Standard,
    Boom,
}

/// An issue queue, and the ports behind it.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Queue {
    pub name: String,
    pub entries: u32,
    /// In order of preference.
    pub ports: Vec<Ports>,
}

/// `count` like ports, each of which starts one instruction a cycle on one of its `units`.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Ports {
    pub count: u32,
    pub units: Vec<FunctionalUnit>,
    /// The least time from issue here to commit, where that is more than `execute_depth`.
    #[serde(default)]
    pub depth: u32,
}

/// A functional unit. All but the two dividers are pipelined.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub(crate) enum FunctionalUnit {
    Alu,
    Branch,
    BitCount,
    Multiply,
    Divide,
    FloatAdd,
    FloatMultiply,
    FloatDivide,
    Load,
    Store,
    /// Jumps, and arithmetic on the instruction's own address.
    Jump,
    IntToFloat,
    FloatToInt,
    /// The data of a floating-point store, which then issues apart from its address.
    FloatStore,
}

impl FunctionalUnit {
    /// Those that every core must have. The work of the others falls to one of these.
    pub const NEEDED: [FunctionalUnit; 10] = [
        FunctionalUnit::Alu,
        FunctionalUnit::Branch,
        FunctionalUnit::BitCount,
        FunctionalUnit::Multiply,
        FunctionalUnit::Divide,
        FunctionalUnit::FloatAdd,
        FunctionalUnit::FloatMultiply,
        FunctionalUnit::FloatDivide,
        FunctionalUnit::Load,
        FunctionalUnit::Store,
    ];
}

/// From an instruction's issue to that of one that needs its result.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Latency {
    pub alu: u32,
    /// Of the address that a call saves, and of arithmetic on an instruction's own; 0 for `alu`.
    pub jump: u32,
    pub bit_count: u32,
    pub multiply: u32,
    pub divide: u32,
    /// Added for each step of a divider that finds one bit of the quotient at a time.
    pub divide_step: u32,
    pub float_add: u32,
    pub float_multiply: u32,
    pub float_fma: u32,
    pub float_divide: u32,
    pub float_sqrt: u32,
    /// How long before its result a floating-point divider takes the next operation.
    pub float_divide_overlap: u32,
    /// Moves, comparisons and conversions.
    pub float_misc: u32,
    /// Those of them from an integer register; 0 for `float_misc`.
    pub int_to_float: u32,
    /// Of a load that takes its data from a store; 0 for that of a hit.
    pub forward: u32,
    /// Added for a load that cannot wake its consumers ahead of its data: one into a floating-point
    /// register, or one that has waited in the load queue or in a line buffer's MSHR.
    pub late_wakeup: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Cache {
    /// An outer level of size 0 is absent.
    pub kib: u32,
    pub ways: u32,
    /// What this level adds to every access that reaches it.
    pub latency: u32,
    /// What it adds to a miss, on the data's way back.
    pub response_latency: u32,
    /// What it adds besides to an access that joins the miss of another: the rest of the line comes later.
    pub line_latency: u32,
    pub mshrs: u32,
    /// Whether every access waits while all of those are in use.
    pub blocks: bool,
    /// The following lines that a miss, or the first use of a prefetched line, asks for.
    pub prefetch_lines: u32,
    /// Whether a miss evicts any line of its set, and not the least recently used.
    pub random_replacement: bool,
}

impl Cache {
    pub fn lines(&self) -> u32 {
        self.kib * (1024 / LINE_BYTES as u32)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Tlb {
    /// A first-level TLB of 0 entries never misses.
    pub instruction_entries: u32,
    pub data_entries: u32,
    pub l2_entries: u32,
    /// The first-level TLBs are fully associative.
    pub l2_ways: u32,
    pub l2_latency: u32,
    pub walk_latency: u32,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub(crate) struct Dram {
    pub latency_ns: f64,
    pub gb_per_s: f64,
    /// Each keeps one row open. With none, every access takes `latency_ns`.
    pub banks: u32,
    /// What opening a row adds, and closing another first adds again.
    pub row_ns: f64,
    /// Whether write-backs have a channel of their own.
    pub duplex: bool,
}
