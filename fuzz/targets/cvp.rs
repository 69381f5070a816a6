//! The reader of CVP-1's and CBP2025's records. An input that starts with an odd byte is a recipe
//! for a trace, and any other is the trace itself.

#![no_main]

use cyclestack_fuzz::{check_instructions, next_address};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| match *bytes {
    [flags, ref recipe @ ..] if flags % 2 == 1 => check_instructions(spell(flags & 2 != 0, recipe)),
    _ => check_instructions(bytes.into()),
});

/// A record for every eight bytes.
fn spell(cbp: bool, recipe: &[u8]) -> Vec<u8> {
    let (mut trace, mut pc) = (Vec::new(), 0x1000);
    for &[step, class, size, counts, ref registers @ ..] in recipe.as_chunks::<8>().0 {
        let (class, address) = (class % if cbp { 12 } else { 8 }, u64::from(step).wrapping_neg());
        trace.extend(u64::to_le_bytes(pc).into_iter().chain([class]));
        if let 1 | 2 = class {
            trace.extend(address.to_le_bytes().into_iter().chain([size]));
            trace.extend(&[size % 2, size / 128][..if cbp { class.into() } else { 0 }]);
        } else if let 3..=5 | 9.. = class {
            trace.extend(&[step / 128; 9][..if step < 128 { 1 } else { 9 }]);
        }
        let list = |count: u8| registers.iter().cycle().take(count.into()).map(|it| it % 66);
        for count in [counts % 16, counts / 16] {
            trace.extend([count].into_iter().chain(list(count)));
        }
        for result in list(counts / 16) {
            trace.extend(address.to_le_bytes().repeat(1 + usize::from((32..64).contains(&result))));
        }
        pc = next_address(pc, step, 4);
    }
    trace
}
