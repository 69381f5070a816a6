//! Linux system calls.
mod start;
use super::{
    Environment,
    code::Code,
    fault::{Trap, Trapping},
    memory::Memory,
};
use crate::program::Program;
const USER_ID: u64 = 1000;
pub(super) struct Call {
    pub(super) number: u64,
    pub(super) arguments: [u64; 6],
    pub(super) instructions: u64,
}
pub(super) struct Linux {
    exit_status: Option<u8>,
}
impl Linux {
    pub(super) fn start(
        program: &Program,
        environment: &Environment,
        memory: &mut Memory,
    ) -> Trapping<(Self, u64)> {
        start::load_segments(program, memory)?;
        Ok((
            Self { exit_status: None },
            start::build_stack(program, &environment.arguments, memory)?,
        ))
    }
    pub(super) fn call(&mut self, call: Call, _: &mut Memory, _: &mut Code) -> Trapping<u64> {
        match call.number {
            93 | 94 => self.exit_status = Some(call.arguments[0] as u8),
            other => return Trap::SystemCall(other).raise(),
        }
        Ok(0)
    }
    pub(super) fn exit_status(&self) -> Option<u8> {
        self.exit_status
    }
    pub(super) fn into_output(self) -> Vec<u8> {
        Vec::new()
    }
}
