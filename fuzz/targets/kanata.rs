//! The Kanata reader. Few mutations of text leave a log valid, so an input that starts with a
//! control character is a recipe for a log, and any other is the log itself.

#![no_main]

use cyclestack_fuzz::{check_trace, step};
use cyclestack_model::trace::{Format, Replays, TraceOptions};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut options = TraceOptions::default();
    options.format = Some(Format::Kanata);
    match *bytes {
        [flags @ ..32, ref recipe @ ..] => {
            options.dispatch_stage = (flags & 1 != 0).then(|| "Ds".into());
            options.commit_stage = (flags & 2 != 0).then(|| "CT".into());
            options.thread = (flags & 4 != 0).then_some(0);
            options.width = (flags & 8 != 0).then_some(2);
            options.replays = if flags & 16 != 0 { Replays::None } else { Replays::Infer };
            check_trace(spell(recipe).into(), options);
        }
        _ => check_trace(bytes.into(), options),
    }
});

/// A command or two for each byte. Dispatch and retirement take the instructions in order.
fn spell(recipe: &[u8]) -> String {
    const STAGES: [&str; 4] = ["Np", "Rn", "Is", "CT"];
    const LABELS: [&str; 4] = ["i-cache-miss", "D$-miss", "Br-pred-miss-ex", "Br-pred-miss-id"];
    let mut text = String::from("Kanata\t0004\nC=\t-1\n");
    let (mut begun, mut dispatched, mut left) = (0_usize, 0, 0);
    let next = |count: &mut usize| std::mem::replace(count, *count + 1);
    for &byte in recipe {
        let (choice, recent) =
            (usize::from(byte / 8 % 4), begun.saturating_sub(1 + usize::from(byte / 32)));
        text += &match byte % 8 {
            0 | 1 => {
                let id = next(&mut begun);
                format!("I\t{id}\t{id}\t0\nL\t{id}\t0\t{:#x}: nop\n", choice * 4)
            }
            2 if dispatched < begun => format!("S\t{}\t0\tDs\n", next(&mut dispatched)),
            3 if left < dispatched => format!("R\t{}\t0\t0\n", next(&mut left)),
            4 if left < begun => {
                dispatched = dispatched.max(left + 1);
                format!("R\t{}\t0\t1\n", next(&mut left))
            }
            5 => format!("S\t{recent}\t0\t{}\n", STAGES[choice]),
            6 => format!("L\t{recent}\t1\t{}\n", LABELS[choice]),
            _ => format!("C\t{}\n", step(if byte == u8::MAX { byte } else { byte / 8 })),
        };
    }
    text
}
