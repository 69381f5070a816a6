//! What the bits of a register mean, for those who build it in hardware.

use crate::Causes;

/// How a [`Field`](crate::Field) turns its value into bits.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Encoding {
    /// An unsigned number.
    Number,
    /// A [`State`](crate::State), by its place in the enum.
    State,
    /// A [`FlushKind`](crate::FlushKind), by its place in the enum.
    FlushKind,
    /// One bit for each of these causes, in their order.
    Causes(Causes),
    /// A valid bit, and above it the value.
    Optional(Box<Encoding>),
}
