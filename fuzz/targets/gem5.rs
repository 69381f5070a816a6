//! The gem5 reader. Few mutations of text leave a trace valid, so an input that starts with a
//! control character is a recipe for a trace, and any other is the trace itself.

#![no_main]

use std::fmt::Write;

use cyclestack_fuzz::{check_trace, step};
use cyclestack_model::trace::{Format, TraceOptions};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let mut options = TraceOptions::default();
    options.format = Some(Format::Gem5);
    match *bytes {
        [flags @ ..32, clock, ref recipe @ ..] => {
            options.tick_period = (flags & 1 != 0).then_some(u64::from(flags / 8) + 1);
            options.frontend_depth = (flags & 2 != 0).then_some(u64::MAX >> (clock % 64));
            options.width = (flags & 4 != 0).then_some(u32::from(clock % 8));
            check_trace(spell(u64::from(clock % 4) + 1, recipe).into(), options);
        }
        _ => check_trace(bytes.into(), options),
    }
});

/// A record for every four bytes. Each stage passes its records in order.
fn spell(period: u64, recipe: &[u8]) -> String {
    let mut text = String::new();
    let (mut fetched, mut dispatched, mut retired) = (1, 1, 1);
    for (number, &[what, fetch, dispatch, retire]) in recipe.as_chunks().0.iter().enumerate() {
        let (pc, micro_op, fate) = (what % 8 * 4, what / 8 % 2, what / 64);
        fetched += step(fetch);
        let mut ticks = [0; 2];
        if fate < 3 {
            dispatched = fetched.max(dispatched) + step(dispatch);
            ticks[0] = dispatched * period;
        }
        if fate < 2 {
            retired = dispatched.max(retired) + step(retire);
            ticks[1] = retired * period;
        }
        let (fetch, [dispatch, retire]) = (fetched * period, ticks);
        let _ = write!(
            text,
            "O3PipeView:fetch:{fetch}:{pc:#x}:{micro_op}:{number}:nop\n\
             O3PipeView:dispatch:{dispatch}\nO3PipeView:retire:{retire}:store:0\n"
        );
    }
    text
}
