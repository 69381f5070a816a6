//! Sequences of system calls whose arguments are mostly plausible, as arbitrary code seldom makes.
//!
//! An input is a number of calls, eight bytes for each call, and then the memory that they point to.

#![no_main]

use std::sync::LazyLock;

use cyclestack_fuzz::{ECALL, check_program, executable, load};
use cyclestack_model::CoreConfig;

/// Where that memory starts. The calls' registers lie before it.
const POINTED_TO: usize = 2048;
const MOST_CALLS: u8 = 32;
/// `AT_FDCWD`, the flags with which a C library makes a thread, and values at the ends of ranges.
const SPECIAL: [i64; 8] = [-100, 0x3d_0f00, -1, -4096, i64::MAX, i64::MIN, i32::MAX as i64, 128];

static CORE: LazyLock<CoreConfig> = LazyLock::new(|| CoreConfig::preset("small").unwrap());

fn argument(byte: u8) -> u64 {
    match byte {
        ..64 => byte.into(),
        64..192 => POINTED_TO as u64 + 8 * u64::from(byte - 64),
        192..232 => 1 << (byte - 186),
        _ => SPECIAL[usize::from(byte) % SPECIAL.len()].cast_unsigned(),
    }
}

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let Some((count, rest)) = bytes.split_first() else { return };
    let Some((calls, memory)) = rest.split_at_checked(8 * usize::from(count % MOST_CALLS)) else {
        return;
    };
    let registers = calls.as_chunks::<8>().0.iter().flat_map(|[low, high, arguments @ ..]| {
        let number = u64::from(u16::from_le_bytes([*low, *high]) % 512);
        arguments.map(argument).into_iter().chain([0, number])
    });
    let mut data: Vec<u8> = registers.flat_map(u64::to_le_bytes).collect();
    data.resize(POINTED_TO, 0);
    data.extend(memory);
    let code = (0..calls.len() as u32 / 8)
        .flat_map(|call| (0..8).map(move |n| load(n, 64 * call + 8 * n)).chain([ECALL]));
    check_program(&executable(&data, code.flat_map(u32::to_le_bytes)), &CORE);
});
