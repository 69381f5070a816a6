//! Every parameter of a core, in the shape of a core file. Times are in cycles unless named otherwise.

use serde::{Deserialize, Serialize};

use super::field::{CoreField, Fields, Limit, from, power, tables, whole};

/// The bytes of a cache line, at every level.
pub(crate) const LINE_BYTES: u64 = 64;
/// The most tagged tables that TAGE has.
pub(crate) const TAGE_TABLES: usize = 8;
/// The registers of each file that hold committed state, and so are never free.
pub(crate) const ARCHITECTURAL_REGISTERS: u32 = 32;
pub(crate) const MAX_QUEUES: usize = 16;
pub(crate) const MAX_HISTORY: u32 = 2048;
pub(super) const MAX_PORTS: u32 = u64::BITS;

const WIDTH: Limit = whole(1, 32);
pub(super) const ENTRIES: Limit = whole(1, 4096);
const REGISTERS: Limit = whole(ARCHITECTURAL_REGISTERS + 1, 8192);
const WAYS: Limit = whole(1, 64);
pub(super) const DELAY: Limit = whole(0, 64);
const LATENCY: Limit = whole(1, 1000);
const EXTRA: Limit = whole(0, 1000);

tables! {
    struct Parameters {
        /// What reports call the core; by default the file's name.
        name: String,
        /// It turns the times of `dram`, and sampling rates, into cycles.
        clock_ghz: f64 = from(0.001, 20.0),
        /// W, the dispatch slots in a cycle.
        width: u32 = WIDTH,
        /// The instructions that issue in a cycle, over all ports.
        issue_width: u32 = whole(1, MAX_PORTS),
        /// The instructions that commit in a cycle.
        commit_width: u32 = WIDTH,
        /// The least time from dispatch to issue.
        issue_delay: u32 = DELAY,
        /// The least time from a result to its commit.
        commit_delay: u32 = DELAY,
        /// The least time from issue to commit. A mispredicted branch flushes a cycle before it could commit.
        execute_depth: u32 = DELAY,
        /// How much later than in the next cycle dispatch can use an entry that has been freed.
        release_delay: u32 = DELAY,
        /// Whether a load or store keeps its entry of an issue queue until it has its result.
        memory_keeps_entries: bool,
        /// Whether slot w of dispatch needs more than w free entries in every issue queue.
        any_queue_holds: bool,
        /// The entries of the reorder buffer.
        rob: u32 = ENTRIES,
        /// Whether instructions go from dispatch to commit in rows of W, counted from the last flush.
        rob_rows: bool,
        /// The loads in the window.
        load_queue: u32 = ENTRIES,
        /// The stores in the window, and those that have yet to be written.
        store_queue: u32 = ENTRIES,
        /// Physical registers. 32 of them hold committed state.
        integer_registers: u32 = REGISTERS,
        /// The same for floating point.
        float_registers: u32 = REGISTERS,
        /// Unresolved branches, indirect jumps and returns in the window.
        branch_tags: u32 = ENTRIES,
        /// How long after its issue a transfer keeps its tag.
        branch_tag_delay: u32 = DELAY,
        /// Whether a misprediction restores the rename map at once. Other flushes walk the window to do that.
        branch_checkpoints: bool,
        /// The squashed entries that such a walk undoes in a cycle.
        recovery_width: u32 = ENTRIES,
        /// From the end of a walk until dispatch goes on.
        recovery_delay: u32 = DELAY,
        /// Whether nothing commits in the cycle of a flush and during its walk.
        recovery_stops_commit: bool,
        /// Whether a flush frees the integer divider of a division that it removes.
        flushes_free_divider: bool,
        /// Added to the redirect after a system call or an interrupt.
        trap_latency: u32 = EXTRA,
        /// Whether a CSR access flushes, besides running alone.
        csr_flushes: bool,
        /// Whether all that runs alone waits for the stores and misses before it, and a fence or an
        /// atomic access flushes.
        strict_barriers: bool,
        /// Added before an instruction that runs alone issues, and again before the next dispatches.
        serialize_delay: u32 = DELAY,
        /// Entries of the memory-dependence predictor. With none, a load never waits for an address.
        store_sets: u32 = power(0, 1 << 15),
        /// Whether a store's address issues without waiting for its data.
        split_stores: bool,
        /// A load that goes before an older store is replayed if both touch one aligned block of this size.
        dependence_bytes: u32 = power(1, 64),
        /// Whether that happens when the store issues, and not when the load is the oldest instruction.
        early_replays: bool,
        /// Whether the front end stops from when the store is done until the load is replayed.
        replays_stop_fetch: bool,
        /// Whether a load that cannot go on waits in the load queue, and not in its issue queue. It tries
        /// again through the last load port, and committed stores write through the first.
        load_retries: bool,
        /// Whether a load also waits there for older loads of the same bytes. It needs `load_retries`.
        ordered_loads: bool,
        /// Whether a miss in the L1D goes through the steps of BOOM's MSHRs. It needs `load_retries`.
        line_buffers: bool,
        /// Up to 16 issue queues of 1 to 4096 entries, with 64 ports in all. An instruction enters the emptiest
        /// queue that has its unit, and takes the first free port. A port's `depth` is its `execute_depth`, if
        /// that is more.
        queues: Vec<Queue>,
        fetch: Fetch,
        predictor: Predictor,
        latency: Latency,
        l1i: Cache,
        l1d: Cache,
        l2: Cache,
        llc: Cache,
        tlb: Tlb,
        dram: Dram,
    }

    #[derive(Copy)]
    struct Fetch {
        /// Instructions a cycle, from one line and up to the first taken transfer.
        width: u32 = WIDTH,
        /// Bytes a cycle, from two adjacent banks of half as many. Raise it along with `fetch.width`.
        bytes: u32 = power(8, 64),
        /// Fetch groups between fetch and commit; 0 for any number. Raise it along with `rob`.
        target_queue: u32 = whole(0, 4096),
        /// Instructions that can wait for dispatch, beside those in the stages.
        buffer: u32 = whole(1, 1024),
        /// From fetch to arrival at dispatch, an L1I hit included.
        depth: u32 = whole(1, 64),
        /// From fetching a direct jump that the BTB lacks to fetching its target; at most `fetch.depth`.
        decode_depth: u32 = whole(1, 64),
        /// Idle cycles after a taken transfer.
        taken_penalty: u32 = DELAY,
        /// Idle cycles between a flush and the next fetch.
        redirect_delay: u32 = DELAY,
        /// Whether fetch reads from a buffer of one line. It asks for the next line an L1I hit ahead,
        /// but after a redirect to another line it waits for that hit.
        line_buffer: bool,
        /// Whether a group is never cut short for lack of room: each stage holds one, and the buffer takes
        /// one when it has room for `fetch.width` instructions.
        whole_groups: bool,
        /// Whether a group with a short forward branch, and nothing taken, waits for the group after it.
        holds_short_branches: bool,
    }

    struct Predictor {
        /// TAGE's base table.
        bimodal_entries: u32 = power(1, 1 << 20),
        /// The largest of TAGE's tagged tables.
        tage_entries: u32 = power(2, 1 << 13),
        /// For each of 1 to 8 tagged tables, the shortest history first: how many times smaller it is.
        tage_divisors: Vec<u32> = power(1, 1 << 31),
        /// For each of them, the width of its tags.
        tage_tag_bits: Vec<u32> = whole(1, 14),
        /// The columns of each table. A branch's address picks one, and its history a row.
        tage_columns: u32 = power(1, 32),
        /// The history that the first table sees. The others' grow in geometric progression.
        min_history: u32 = whole(1, MAX_HISTORY),
        /// The history that the last table sees.
        max_history: u32 = whole(1, MAX_HISTORY),
        /// A loop predictor like BOOM's.
        loop_entries: u32 = power(0, 1 << 16),
        /// The branch target buffer: a power of two times its ways.
        btb_entries: u32 = whole(1, 1 << 20),
        /// Its ways.
        btb_ways: u32 = WAYS,
        /// A target that the micro-BTB lacks comes a cycle late. With no entries, none does.
        micro_btb_entries: u32 = whole(0, 4096),
        /// The entries of the return stack.
        return_stack: u32 = whole(1, 1024),
        /// The indirect predictor. With none, the BTB predicts a jump's last target.
        indirect_entries: u32 = power(0, 1 << 20),
        /// With 0, each of two tables has those entries. Otherwise one table like gem5's has, in so many ways.
        indirect_ways: u32 = power(0, 64),
        /// The low bits of an address that the tables ignore, store sets included.
        address_shift: u32 = whole(1, 6),
        /// Whether jumps, calls and returns enter TAGE's history, as taken.
        jumps_in_history: bool,
        /// Whether decode follows a branch that is predicted taken and that the BTB lacks.
        decode_takes_branches: bool,
        /// Whether a target is learnt when its transfer flushes, and not when that commits.
        learns_targets_at_flush: bool,
        /// gem5 24.0's fault: a mispredicted 2-byte branch is learnt as taken, to wherever it went.
        compressed_branch_fault: bool,
        /// Whose hash, and whose rules for using and replacing entries: "standard" or "boom".
        tage_variant: TageVariant,
        /// Whether the history has one outcome for each bank of a fetch group, and not for each branch.
        history_by_bank: bool,
        /// Whether every flush but that of a misprediction clears the history.
        flushes_clear_history: bool,
        /// Whether a flush repairs the top of the return stack alone.
        repairs_top_return: bool,
        /// Whether the micro-BTB and the BTB predict whole groups, and are overruled in later cycles.
        late_overrides: bool,
    }

    /// From an instruction's issue to that of one that needs its result.
    #[derive(Copy)]
    struct Latency {
        /// From the issue of simple integer work to that of its consumer.
        alu: u32 = LATENCY,
        /// The same for the address that a call saves, and for `auipc`; 0 for `latency.alu`.
        jump: u32 = EXTRA,
        /// Counts of leading zeros, trailing zeros and ones.
        bit_count: u32 = LATENCY,
        /// Integer multiplication.
        multiply: u32 = LATENCY,
        /// Integer division, which is not pipelined.
        divide: u32 = LATENCY,
        /// Added for each step of a divider that finds one bit of the quotient at a time.
        divide_step: u32 = DELAY,
        /// Floating-point addition.
        float_add: u32 = LATENCY,
        /// Floating-point multiplication.
        float_multiply: u32 = LATENCY,
        /// Fused multiplication and addition.
        float_fma: u32 = LATENCY,
        /// Floating-point division, which is not pipelined.
        float_divide: u32 = LATENCY,
        /// Square roots, on the same divider.
        float_sqrt: u32 = LATENCY,
        /// How long before its result that divider takes the next operation.
        float_divide_overlap: u32 = DELAY,
        /// Floating-point moves, comparisons and conversions.
        float_misc: u32 = LATENCY,
        /// Those of them from an integer register; 0 for `latency.float_misc`.
        int_to_float: u32 = EXTRA,
        /// A load that takes its data from a store; 0 for the time of a hit.
        forward: u32 = EXTRA,
        /// Added for a load that cannot wake its consumers ahead of its data: one into a floating-point
        /// register, or one that has waited in the load queue or in a line buffer's MSHR.
        late_wakeup: u32 = DELAY,
    }

    #[derive(Copy)]
    struct Cache {
        /// Its size: a power of two times its ways, in lines of 64 bytes. An outer level of 0 is absent.
        kib: u32 = whole(0, 256 * 1024),
        /// Its ways.
        ways: u32 = WAYS,
        /// What it adds to every access that reaches it. A load adds 1 for its address.
        latency: u32 = LATENCY,
        /// What it adds to a miss, on the data's way back.
        response_latency: u32 = EXTRA,
        /// What it adds besides to an access that joins the miss of another.
        line_latency: u32 = EXTRA,
        /// Outstanding misses.
        mshrs: u32 = whole(1, 256),
        /// Whether even a hit waits while all of those are in use.
        blocks: bool,
        /// The following lines that a miss, or the first use of a prefetched line, asks for.
        prefetch_lines: u32 = whole(0, 16),
        /// Whether a miss evicts any line of its set, and not the least recently used.
        random_replacement: bool,
    }

    #[derive(Copy)]
    struct Tlb {
        /// Fully associative, with pages of 4 KiB. A TLB of 0 entries never misses.
        instruction_entries: u32 = whole(0, 1024),
        /// The same for data.
        data_entries: u32 = whole(0, 1024),
        /// The shared second level: a power of two times its ways.
        l2_entries: u32 = whole(1, 1 << 16),
        /// Its ways.
        l2_ways: u32 = WAYS,
        /// Added by a miss at the first level.
        l2_latency: u32 = LATENCY,
        /// Added by a miss at the second.
        walk_latency: u32 = LATENCY,
    }

    #[derive(Copy)]
    struct Dram {
        /// From a request until its line has come.
        latency_ns: f64 = from(0.0, 2000.0),
        /// The bandwidth of its one channel.
        gb_per_s: f64 = from(0.1, 10_000.0),
        /// Each keeps one row of 8 KiB open. With none, every access takes `dram.latency_ns`.
        banks: u32 = whole(0, 1024),
        /// What opening a row adds, and closing another first adds again.
        row_ns: f64 = from(0.0, 1000.0),
        /// Whether write-backs have a channel of their own.
        duplex: bool,
    }
}

impl Parameters {
    pub fn fields(&self) -> Vec<CoreField> {
        let top = CoreField { name: String::new(), help: "", value: false.into(), limit: None };
        let mut fields = Vec::new();
        self.list(top, &mut fields);
        fields
    }
}

impl Fields for Vec<Queue> {}
impl Fields for TageVariant {}

impl Cache {
    pub fn lines(&self) -> u32 {
        self.kib * (1024 / LINE_BYTES as u32)
    }
}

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
