//! The values that a core's parameters may take.

use std::fmt::Debug;
use std::ops::RangeInclusive;

use super::Problem;
use super::parameters::{
    ARCHITECTURAL_REGISTERS, Cache, FunctionalUnit, Parameters, Ports, Predictor, Queue,
    TAGE_TABLES,
};

pub(crate) const MAX_QUEUES: usize = 16;
pub(crate) const MAX_HISTORY: u32 = 2048;
const MAX_PORTS: u32 = u64::BITS;
const WIDTH: RangeInclusive<u32> = 1..=32;
const ENTRIES: RangeInclusive<u32> = 1..=4096;
const DELAY: RangeInclusive<u32> = 0..=64;
const LATENCY: RangeInclusive<u32> = 1..=1000;

type Checked = Result<(), Problem>;

/// Finds the first parameter that is impossible, or past what the simulator holds.
pub(super) fn check(core: &Parameters) -> Checked {
    let printable = !core.name.contains(char::is_control);
    let named = (1..=100).contains(&core.name.chars().count()) && printable;
    require(named, "name", "must be one line of 1 to 100 characters")?;
    within("clock_ghz", core.clock_ghz, 0.001..=20.0)?;
    within("dram.latency_ns", core.dram.latency_ns, 0.0..=2000.0)?;
    within("dram.gb_per_s", core.dram.gb_per_s, 0.1..=10_000.0)?;
    within("dram.row_ns", core.dram.row_ns, 0.0..=1000.0)?;

    let Parameters { fetch, predictor, latency, tlb, .. } = core;
    let registers = ARCHITECTURAL_REGISTERS + 1..=8192;
    let ranges = [
        ("width", core.width, WIDTH),
        ("issue_width", core.issue_width, 1..=MAX_PORTS),
        ("commit_width", core.commit_width, WIDTH),
        ("rob", core.rob, ENTRIES),
        ("load_queue", core.load_queue, ENTRIES),
        ("store_queue", core.store_queue, ENTRIES),
        ("integer_registers", core.integer_registers, registers.clone()),
        ("float_registers", core.float_registers, registers),
        ("branch_tags", core.branch_tags, ENTRIES),
        ("recovery_width", core.recovery_width, ENTRIES),
        ("issue_delay", core.issue_delay, DELAY),
        ("commit_delay", core.commit_delay, DELAY),
        ("execute_depth", core.execute_depth, DELAY),
        ("branch_tag_delay", core.branch_tag_delay, DELAY),
        ("latency.divide_step", latency.divide_step, DELAY),
        ("latency.float_divide_overlap", latency.float_divide_overlap, DELAY),
        ("latency.jump", latency.jump, 0..=1000),
        ("latency.int_to_float", latency.int_to_float, 0..=1000),
        ("latency.late_wakeup", latency.late_wakeup, DELAY),
        ("release_delay", core.release_delay, DELAY),
        ("recovery_delay", core.recovery_delay, DELAY),
        ("serialize_delay", core.serialize_delay, DELAY),
        ("trap_latency", core.trap_latency, 0..=1000),
        ("dependence_bytes", core.dependence_bytes, 1..=64),
        ("dram.banks", core.dram.banks, 0..=1024),
        ("latency.forward", latency.forward, 0..=1000),
        ("predictor.indirect_ways", predictor.indirect_ways, 0..=64),
        ("predictor.address_shift", predictor.address_shift, 1..=6),
        ("store_sets", core.store_sets, 0..=1 << 15),
        ("fetch.width", fetch.width, WIDTH),
        ("fetch.bytes", fetch.bytes, 8..=64),
        ("fetch.target_queue", fetch.target_queue, 0..=4096),
        ("fetch.buffer", fetch.buffer, 1..=1024),
        ("fetch.depth", fetch.depth, 1..=64),
        ("fetch.decode_depth", fetch.decode_depth, 1..=64),
        ("fetch.taken_penalty", fetch.taken_penalty, DELAY),
        ("fetch.redirect_delay", fetch.redirect_delay, DELAY),
        ("predictor.bimodal_entries", predictor.bimodal_entries, 1..=1 << 20),
        ("predictor.tage_entries", predictor.tage_entries, 2..=1 << 13),
        ("predictor.tage_columns", predictor.tage_columns, 1..=32),
        ("predictor.loop_entries", predictor.loop_entries, 0..=1 << 16),
        ("predictor.micro_btb_entries", predictor.micro_btb_entries, 0..=4096),
        ("predictor.min_history", predictor.min_history, 1..=MAX_HISTORY),
        ("predictor.max_history", predictor.max_history, 1..=MAX_HISTORY),
        ("predictor.btb_entries", predictor.btb_entries, 1..=1 << 20),
        ("predictor.btb_ways", predictor.btb_ways, 1..=64),
        ("predictor.return_stack", predictor.return_stack, 1..=1024),
        ("predictor.indirect_entries", predictor.indirect_entries, 0..=1 << 20),
        ("latency.alu", latency.alu, LATENCY),
        ("latency.bit_count", latency.bit_count, LATENCY),
        ("latency.multiply", latency.multiply, LATENCY),
        ("latency.divide", latency.divide, LATENCY),
        ("latency.float_add", latency.float_add, LATENCY),
        ("latency.float_multiply", latency.float_multiply, LATENCY),
        ("latency.float_fma", latency.float_fma, LATENCY),
        ("latency.float_divide", latency.float_divide, LATENCY),
        ("latency.float_sqrt", latency.float_sqrt, LATENCY),
        ("latency.float_misc", latency.float_misc, LATENCY),
        ("tlb.instruction_entries", tlb.instruction_entries, 0..=1024),
        ("tlb.data_entries", tlb.data_entries, 0..=1024),
        ("tlb.l2_entries", tlb.l2_entries, 1..=1 << 16),
        ("tlb.l2_ways", tlb.l2_ways, 1..=64),
        ("tlb.l2_latency", tlb.l2_latency, LATENCY),
        ("tlb.walk_latency", tlb.walk_latency, LATENCY),
    ];
    ranges.into_iter().try_for_each(|(field, value, range)| within(field, value, range))?;

    at_most(("fetch.decode_depth", fetch.decode_depth), ("fetch.depth", fetch.depth))?;
    at_most(
        ("predictor.min_history", predictor.min_history),
        ("predictor.max_history", predictor.max_history),
    )?;
    for (field, set) in [("ordered_loads", core.ordered_loads), ("line_buffers", core.line_buffers)]
    {
        require(
            !set || core.load_retries,
            field,
            "needs `load_retries`; set both to true, or this to false",
        )?;
    }
    power_of_two("store_sets", core.store_sets.max(1))?;
    power_of_two("predictor.bimodal_entries", predictor.bimodal_entries)?;
    power_of_two("predictor.tage_entries", predictor.tage_entries)?;
    power_of_two("predictor.indirect_entries", predictor.indirect_entries.max(1))?;
    power_of_two("predictor.tage_columns", predictor.tage_columns)?;
    power_of_two("predictor.loop_entries", predictor.loop_entries.max(1))?;
    power_of_two("predictor.indirect_ways", predictor.indirect_ways.max(1))?;
    power_of_two("dependence_bytes", core.dependence_bytes)?;
    power_of_two("fetch.bytes", fetch.bytes)?;
    tage_tables(predictor)?;
    sets("tlb.l2_entries", tlb.l2_entries, "tlb.l2_ways", tlb.l2_ways)?;
    sets("predictor.btb_entries", predictor.btb_entries, "predictor.btb_ways", predictor.btb_ways)?;

    cache("l1i", &core.l1i, 1)?;
    cache("l1d", &core.l1d, 1)?;
    cache("l2", &core.l2, 0)?;
    cache("llc", &core.llc, 0)?;
    queues(&core.queues)
}

fn tage_tables(predictor: &Predictor) -> Checked {
    let (divisors, tag_bits) = ("predictor.tage_divisors", "predictor.tage_tag_bits");
    let tables = predictor.tage_divisors.len();
    let few = (1..=TAGE_TABLES).contains(&tables);
    require(few, divisors, format!("must list 1 to {TAGE_TABLES} tables"))?;
    let complaint = format!("must list as many tables as `{divisors}` ({tables})");
    require(predictor.tage_tag_bits.len() == tables, tag_bits, complaint)?;
    predictor.tage_divisors.iter().try_for_each(|&divisor| power_of_two(divisors, divisor))?;
    predictor.tage_tag_bits.iter().try_for_each(|&bits| within(tag_bits, bits, 1..=14))
}

fn cache(name: &str, cache: &Cache, least_kib: u32) -> Checked {
    let field = |field| format!("{name}.{field}");
    within(&field("kib"), cache.kib, least_kib..=256 * 1024)?;
    within(&field("ways"), cache.ways, 1..=64)?;
    within(&field("latency"), cache.latency, LATENCY)?;
    within(&field("response_latency"), cache.response_latency, 0..=1000)?;
    within(&field("line_latency"), cache.line_latency, 0..=1000)?;
    within(&field("mshrs"), cache.mshrs, 1..=256)?;
    within(&field("prefetch_lines"), cache.prefetch_lines, 0..=16)?;
    match cache.lines() {
        0 => Ok(()),
        lines => sets(&field("kib"), lines, &field("ways"), cache.ways),
    }
}

fn queues(queues: &[Queue]) -> Checked {
    let few = (1..=MAX_QUEUES).contains(&queues.len());
    require(few, "queues", format!("must list 1 to {MAX_QUEUES} issue queues"))?;
    for (index, queue) in queues.iter().enumerate() {
        let name = format!("queues.{}", queue.name);
        let unique = queues[..index].iter().all(|earlier| earlier.name != queue.name);
        require(unique, &name, "is listed twice; give each queue its own name")?;
        within(&format!("{name}.entries"), queue.entries, ENTRIES)?;
        let depth = queue.ports.iter().map(|ports| ports.depth).max().unwrap_or(0);
        require(
            DELAY.contains(&depth),
            &format!("{name}.ports"),
            format!("has a depth of {depth}; the most is {}", DELAY.end()),
        )?;
        let used =
            |ports: &Ports| (1..=MAX_PORTS).contains(&ports.count) && !ports.units.is_empty();
        require(
            !queue.ports.is_empty() && queue.ports.iter().all(used),
            &format!("{name}.ports"),
            format!("must list ports, each with a count of 1 to {MAX_PORTS} and some units"),
        )?;
    }
    let ports = || queues.iter().flat_map(|queue| &queue.ports);
    let total: u32 = ports().map(|ports| ports.count).sum();
    require(total <= MAX_PORTS, "queues", format!("has {total} ports; the most is {MAX_PORTS}"))?;
    FunctionalUnit::NEEDED.iter().try_for_each(|unit| {
        let name = toml::Value::try_from(unit).map(|name| name.to_string()).unwrap_or_default();
        let served = ports().any(|ports| ports.units.contains(unit));
        require(served, "queues", format!("has no port with the unit {name}; add it to one"))
    })
}

fn sets(field: &str, entries: u32, ways_field: &str, ways: u32) -> Checked {
    let whole = entries.is_multiple_of(ways) && (entries / ways).is_power_of_two();
    let complaint = format!(
        "gives {entries} entries, which is not a power of two times `{ways_field}` ({ways})"
    );
    require(whole, field, complaint)
}

fn at_most((field, value): (&str, u32), (other, bound): (&str, u32)) -> Checked {
    require(value <= bound, field, format!("is {value}, but must be at most `{other}` ({bound})"))
}

fn power_of_two(field: &str, value: u32) -> Checked {
    require(value.is_power_of_two(), field, format!("is {value}, but must be a power of two"))
}

fn within<T: PartialOrd + Debug>(field: &str, value: T, range: RangeInclusive<T>) -> Checked {
    let complaint = format!("is {value:?}, but must be {:?} to {:?}", range.start(), range.end());
    require(range.contains(&value), field, complaint)
}

fn require(holds: bool, field: &str, complaint: impl Into<String>) -> Checked {
    if holds { Ok(()) } else { Err(Problem::new(field, complaint)) }
}
