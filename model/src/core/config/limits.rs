//! Which parameters make a possible core.

use super::Problem;
use super::parameters::{
    DELAY, ENTRIES, FunctionalUnit, MAX_PORTS, MAX_QUEUES, Parameters, Ports, Queue, TAGE_TABLES,
};

type Checked = Result<(), Problem>;

/// Finds the first parameter that is impossible, or past what the simulator holds.
pub(super) fn check(core: &Parameters) -> Checked {
    let printable = !core.name.contains(char::is_control);
    let named = (1..=100).contains(&core.name.chars().count()) && printable;
    require(named, "name", "must be one line of 1 to 100 characters")?;
    for field in core.fields() {
        let items =
            field.value.as_array().map_or(std::slice::from_ref(&field.value), Vec::as_slice);
        let numbers =
            items.iter().filter_map(|it| it.as_integer().map(|n| n as f64).or(it.as_float()));
        for (number, limit) in numbers.zip(field.limit.into_iter().cycle()) {
            require(
                limit.admits(number),
                &field.name,
                format!("is {number}, but must be {limit}"),
            )?;
        }
    }

    let Parameters { fetch, predictor, tlb, .. } = core;
    at_most(("fetch.decode_depth", fetch.decode_depth), ("fetch.depth", fetch.depth))?;
    at_most(
        ("predictor.min_history", predictor.min_history),
        ("predictor.max_history", predictor.max_history),
    )?;
    let complaint = "needs `load_retries`; set both to true, or this to false";
    require(core.load_retries || !core.ordered_loads, "ordered_loads", complaint)?;
    require(core.load_retries || !core.line_buffers, "line_buffers", complaint)?;
    let (divisors, tables) = ("predictor.tage_divisors", predictor.tage_divisors.len());
    let few = (1..=TAGE_TABLES).contains(&tables);
    require(few, divisors, format!("must list 1 to {TAGE_TABLES} tables"))?;
    let complaint = format!("must list as many tables as `{divisors}` ({tables})");
    require(predictor.tage_tag_bits.len() == tables, "predictor.tage_tag_bits", complaint)?;
    sets("tlb.l2_entries", tlb.l2_entries, "tlb.l2_ways", tlb.l2_ways)?;
    sets("predictor.btb_entries", predictor.btb_entries, "predictor.btb_ways", predictor.btb_ways)?;
    for (name, cache) in [("l1i", core.l1i), ("l1d", core.l1d), ("l2", core.l2), ("llc", core.llc)]
    {
        if cache.kib > 0 || name.starts_with("l1") {
            sets(&format!("{name}.kib"), cache.lines(), &format!("{name}.ways"), cache.ways)?;
        }
    }
    queues(&core.queues)
}

fn queues(queues: &[Queue]) -> Checked {
    let few = (1..=MAX_QUEUES).contains(&queues.len());
    require(few, "queues", format!("must list 1 to {MAX_QUEUES} issue queues"))?;
    for (index, queue) in queues.iter().enumerate() {
        let name = format!("queues.{}", queue.name);
        let unique = queues[..index].iter().all(|earlier| earlier.name != queue.name);
        require(unique, &name, "is listed twice; give each queue its own name")?;
        let complaint = format!("is {}, but must be {ENTRIES}", queue.entries);
        require(ENTRIES.admits(queue.entries.into()), &format!("{name}.entries"), complaint)?;
        let depth = queue.ports.iter().map(|ports| ports.depth).max().unwrap_or(0);
        let complaint = format!("has a depth of {depth}, but that must be {DELAY}");
        require(DELAY.admits(depth.into()), &format!("{name}.ports"), complaint)?;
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

fn require(holds: bool, field: &str, complaint: impl Into<String>) -> Checked {
    if holds { Ok(()) } else { Err(Problem::new(field, complaint)) }
}
