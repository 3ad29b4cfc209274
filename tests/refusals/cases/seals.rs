use syclone::prelude::*;
use syclone::{Destination, Operand, mode};

#[derive(Clone, Copy, DeviceType)]
pub struct Wide([u64; 8]);

impl<'g> Operand<'g, Wide, 1> for Accessor<'g, u8> {} //~ Sealed

impl<'g> Destination<'g, Wide, 1> for Accessor<'g, u32> {} //~ is not satisfied

impl<'g> syclone::Source<'g, Wide, 1> for Accessor<'g, Wide, 1, mode::Atomic> {} //~ conflicting implementations
