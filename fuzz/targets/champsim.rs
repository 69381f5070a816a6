//! The reader of ChampSim's records. Few mutations leave 64 bytes valid, so an input that starts
//! with an odd byte is a recipe for a trace, and any other is the trace itself.

#![no_main]

use cyclestack_fuzz::{check_instructions, next_address};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| match *bytes {
    [flags, ref recipe @ ..] if flags % 2 == 1 => check_instructions(spell(flags, recipe)),
    _ => check_instructions(bytes.into()),
});

/// A record for every eight bytes. `flags` choose the layout, and whether sizes vary.
fn spell(flags: u8, recipe: &[u8]) -> Vec<u8> {
    let (mut trace, mut pc, slots) = (Vec::new(), 0x1000, if flags & 2 == 0 { 2 } else { 4 });
    let register = |byte: u8| [0, 6, 25, 26, 56, 67, byte, byte][usize::from(byte % 8)];
    for &[step, memory, ref registers @ ..] in recipe.as_chunks::<8>().0 {
        let start = trace.len();
        trace.extend(u64::to_le_bytes(pc).into_iter().chain([0, step / 128]));
        trace.extend(registers[..slots].iter().chain(&registers[2..]).map(|&it| register(it)));
        trace.resize(start + 8 + 4 * slots, 0);
        for slot in 0..slots + 4 {
            let address = u64::from(memory >> slot & 1) * u64::from(step).wrapping_neg();
            trace.extend(address.to_le_bytes());
        }
        trace.resize(start + 32 + 16 * slots, 0);
        pc = next_address(pc, step, if flags & 4 == 0 { 4 } else { 1 });
    }
    trace
}
