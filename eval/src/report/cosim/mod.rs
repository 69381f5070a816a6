//! What `cosim` prints and writes: its verdict, a module's template, and test vectors.

mod mismatch;
mod template;
mod vectors;

pub(crate) use mismatch::describe;
pub(crate) use template::template;
pub(crate) use vectors::VectorWriter;

use super::table::{Cell, Table};
use crate::measure::cosim::{LEAST_RECORDS, Outcome};

/// One row for each input, and for each machine's random executions. `fine` is the result of
/// those without a mismatch.
pub(crate) fn table(outcomes: &[Outcome], fine: &str) -> Table {
    let header = [
        "input",
        "width",
        "commit_width",
        "window",
        "address_bits",
        "cycles",
        "records",
        "dropped_triggers",
        "result",
    ];
    let row = |Outcome { name, machine, counts, failure }: &Outcome| {
        let shape = [machine.width, machine.commit_width, machine.window, machine.address_bits];
        let counts = [counts.cycles, counts.records, counts.dropped];
        let mut row = vec![Cell::text(name)];
        row.extend(shape.map(|size| Cell::Integer(size.into())));
        // A run stops some way past its first mismatch, so its counts would say nothing.
        row.extend(
            counts.map(|it| if failure.is_some() { Cell::Blank } else { Cell::Integer(it) }),
        );
        let result = if counts[1] < LEAST_RECORDS { "too few records" } else { fine };
        row.push(Cell::text(if failure.is_some() { "MISMATCH" } else { result }));
        row
    };
    Table::new(header).with_rows(outcomes.iter().map(row))
}

/// `bits` bits of `words` from bit `offset` on, in hex without leading zeros.
fn hex(words: &[u32], offset: usize, bits: usize) -> String {
    let digit = |low: usize| {
        let word = |index: usize| u64::from(words.get(index).copied().unwrap_or(0));
        let (at, width) = (offset + low, (bits - low).min(4));
        let value = (word(at / 32 + 1) << 32 | word(at / 32)) >> (at % 32) & ((1 << width) - 1);
        char::from(b"0123456789abcdef"[value as usize])
    };
    let digits: String = (0..bits).step_by(4).rev().map(digit).skip_while(|&c| c == '0').collect();
    if digits.is_empty() { "0".into() } else { digits }
}

/// The flush kinds, in the order of their numbers.
const FLUSH_KINDS: [&str; 5] = ["mispredict", "replay", "exception", "serialize", "unknown"];

#[cfg(test)]
mod tests {
    use cyclestack_spec::FlushKind::{Exception, Mispredict, Replay, Serialize, Unknown};

    use super::*;

    #[test]
    fn bits_are_taken_across_words() {
        assert_eq!(hex(&[0xa000_0000, 0xff0b], 29, 10), "5d");
        assert_eq!(hex(&[0xf0f], 4, 4), "0");
    }

    #[test]
    fn flush_kinds_stand_in_the_order_of_their_numbers() {
        for kind in [Mispredict, Replay, Exception, Serialize, Unknown] {
            assert_eq!(FLUSH_KINDS[kind as usize], kind.cause().name());
        }
    }
}
