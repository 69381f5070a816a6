//! Signals come back from their chunks as they were.

use cyclestack_spec::generators::{executions, runner};
use cyclestack_spec::{Execution, Kind, Pc};

use crate::{Chunk, Chunks, Decoder, Encoder, Stretches, Wiring};

#[derive(Default)]
struct Small(Vec<Chunk>);

impl Chunks for Small {
    const SIZE: u64 = 23;

    fn take(&mut self, chunk: &Chunk) -> std::io::Result<()> {
        self.0.push(chunk.clone());
        Ok(())
    }
}

fn comes_back(execution: &Execution) {
    let batches = Wiring::batches(execution, usize::MAX);
    let (original, mut end) = (Stretches::of(&batches), None);
    let mut rest = &original[..];
    for chunk in Encoder::encoding(Small::default()).run(execution).unwrap().0 {
        assert!(end.is_none_or(|end| end == chunk.start()));
        let mut decoder = Decoder::new(&chunk, &execution.machine, [u64::MAX; 2]).unwrap();
        while let Some(stretches) = decoder.next(true).unwrap() {
            assert_eq!(Some(&stretches[..]), rest.split_off(..stretches.len()), "{execution:#?}");
        }
        end = Some(decoder.now());
    }
    assert_eq!(rest, []);
}

#[test]
fn every_chunk_gives_the_signals_that_it_was_made_from() {
    let outcome = runner(5, 4000).run(&executions(), |mut execution| {
        comes_back(&execution);
        // Addresses far apart, each with several successors and kinds.
        execution.machine.address_bits = 64;
        for (life, index) in execution.lifetimes.iter_mut().zip(0..) {
            life.pc = Pc((life.pc.0 % 5).wrapping_mul(0x9e37_79b9_7f4a_7c15));
            life.kind = [Kind::Load, Kind::Load, Kind::Branch][index % 3];
        }
        comes_back(&execution);
        Ok(())
    });
    outcome.unwrap();
}

#[test]
fn a_chunk_holds_more_shapes_than_a_byte_can_name() {
    struct Whole(Option<Chunk>);
    impl Chunks for Whole {
        const SIZE: u64 = 1 << 23;
        fn take(&mut self, chunk: &Chunk) -> std::io::Result<()> {
            self.0 = Some(chunk.clone());
            Ok(())
        }
    }
    // Every stall has another length.
    let execution = super::run((0..600).map(|i| super::life(4 * i, i * i, i * i)));
    let chunk = Encoder::encoding(Whole(None)).run(&execution).unwrap().0.unwrap();
    let (mut decoder, mut cycles) =
        (Decoder::new(&chunk, &execution.machine, [u64::MAX; 2]).unwrap(), Vec::new());
    while let Some(stretches) = decoder.next(true).unwrap() {
        cycles
            .extend(stretches.iter().filter(|it| !it.signals.is_idle()).map(|it| it.signals.now.0));
    }
    assert_eq!(cycles, Vec::from_iter((0..600).map(|i| i * i)));
}
