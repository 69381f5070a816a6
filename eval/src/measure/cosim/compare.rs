//! Finds the first cycle in which a module's outputs are not those that are due.

use cyclestack_spec::Cycle;

use super::driver::Vectors;

/// How a module differs from its policy.
pub(crate) enum Difference {
    /// Its record has other bits.
    Wrong { expected: Vec<u32>, found: Vec<u32> },
    /// It gives no record when one is due.
    Missing { expected: Vec<u32> },
    /// It gives the right record, so many cycles after it was due.
    Late { expected: Vec<u32>, cycles: usize },
    /// It gives a record when none is due.
    Extra { found: Vec<u32> },
    /// One of its own assertions fails.
    Assertion,
}

/// The first difference.
pub(crate) struct Mismatch {
    pub cycle: Cycle,
    /// The trigger of the policy's capture, if it has one.
    pub triggered: Option<Cycle>,
    /// The recent cycles in which a trigger fired, up to this one.
    pub triggers: Vec<Cycle>,
    pub difference: Difference,
}

/// `found` has, for each step of `vectors`, the module's record if it gave one. `failed` is the first
/// step in which an assertion failed.
pub(crate) fn first_mismatch(
    vectors: &Vectors,
    found: &[Option<&[u32]>],
    failed: Option<usize>,
) -> Option<Mismatch> {
    let mut steps = vectors.steps.iter().zip(found).enumerate();
    steps.find_map(|(index, (step, &given))| {
        let cycle =
            step.cycle.filter(|_| step.record.as_deref() != given || failed == Some(index))?;
        let difference = match (step.record.clone(), given.map(<[u32]>::to_vec)) {
            _ if step.record.as_deref() == given => Difference::Assertion,
            (Some(expected), Some(found)) => Difference::Wrong { expected, found },
            (None, found) => Difference::Extra { found: found? },
            (Some(expected), None) => {
                let next = found[index..].iter().zip(0..).find_map(|(&it, late)| Some((it?, late)));
                // A later capture may well give the same record, on time.
                match next.filter(|&(record, late)| {
                    let on_time = vectors.steps[index + late].record.as_deref() == Some(record);
                    record == expected && !on_time
                }) {
                    Some((_, cycles)) => Difference::Late { expected, cycles },
                    None => Difference::Missing { expected },
                }
            }
        };
        let triggers = vectors.triggers().take_while(|&fired| fired <= cycle).collect();
        Some(Mismatch { cycle, triggered: step.triggered, triggers, difference })
    })
}
