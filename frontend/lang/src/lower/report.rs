//! Failures and printing. A kernel sends a number and some values; the host makes the text.

use std::rc::Rc;

use syclone_ir::{self as ir, AtomicOp, BinaryOp, Comparison, Failure, Instruction, Op, Space};
use syclone_syntax::{Expr, FactId, Position, Sink};

use super::builder::Scalar;
use super::value::{Memory, Value};
use super::{Callers, Flow, Lowering, MemoryRole, Stop};
use crate::data::{Primitive, Type};
use crate::describe::{Fact, Formatter};
use crate::kernel::{Checks, Exchange};

/// The memory that kernels print to, as 64-bit words. The first holds two 32-bit counts: of the
/// words that are taken, and of the messages that did not fit. Then each message is its number plus
/// one, and its values. A zero ends the list early.
pub(crate) mod print {
    /// The words after the first.
    pub const CAPACITY: usize = crate::program::Program::PRINT_BYTES / 8 - 1;
}

/// What the host keeps, so that equal code at two sites is one module.
#[derive(Clone, Debug, Default)]
pub(crate) struct Tables {
    /// The title of each kernel that is fused into the program, or of its only one.
    pub titles: Vec<String>,
    pub reports: Vec<Report>,
    /// Where the user's collectives are.
    pub collectives: Vec<(ir::Team, String)>,
}

/// One place that can fail or print.
#[derive(Clone, Debug)]
pub(crate) struct Report {
    pub sink: Sink,
    /// The position of its kernel's title.
    pub kernel: usize,
    pub location: String,
    pub callers: Callers,
    pub message: Message,
    /// How many values come first, as the work-item's id.
    pub item_words: usize,
    /// How many follow.
    pub words: usize,
}

#[derive(Clone, Debug)]
pub(crate) enum Message {
    /// Text with a `{}` for each value, all of that type.
    Template(String, Primitive),
    Formatted(Formatter),
    /// Text, a colon, and then what the formatter makes.
    Prefixed(&'static str, Formatter),
}

impl Message {
    pub(crate) fn text(&self, mut words: &[u64]) -> String {
        let (template, ty) = match self {
            Self::Formatted(format) => return format(&mut words),
            Self::Prefixed(text, format) => return format!("{text}: {}", format(&mut words)),
            Self::Template(template, ty) => (template, ty),
        };
        words.iter().fold(template.clone(), |text, &word| {
            let constant = ir::Constant::new(ty.ir, word);
            let value = match ty.ir {
                ir::Type::F32 => format!("{:?}", f32::from_bits(word as u32)),
                ir::Type::F64 => format!("{:?}", f64::from_bits(word)),
                _ if ty.signed => constant.signed().to_string(),
                _ => constant.bits().to_string(),
            };
            match text.split_once("{}") {
                Some((before, after)) => format!("{before}{value}{after}"),
                None => text,
            }
        })
    }
}

impl Lowering {
    fn new_report(
        &mut self,
        sink: Sink,
        message: Message,
        item_words: usize,
        words: usize,
    ) -> ir::Site {
        self.host.reports.push(Report {
            sink,
            kernel: self.fusion.running,
            location: self.location(),
            callers: self.callers.clone(),
            message,
            item_words,
            words,
        });
        ir::Site(self.host.reports.len() as u32 - 1)
    }

    pub(super) fn note_collective(&mut self, team: ir::Team) {
        self.elements.note_collective();
        let collective = (team, self.location());
        if !self.item.is_empty() && !self.host.collectives.contains(&collective) {
            self.host.collectives.push(collective);
        }
    }

    fn check_with(&mut self, condition: Scalar, message: Message, values: &[Scalar]) {
        if self.ir.known(condition) == Some(1) {
            return;
        }
        let site = self.new_report(Sink::Panic, message, self.item.len(), values.len());
        let values: Vec<_> = self.item.iter().chain(values).copied().collect();
        let values = values.into_iter().map(|value| self.ir.pack(value).value).collect();
        self.ir.push(Instruction::Check { condition: condition.value, site, values });
    }

    /// Panics unless `condition` holds. `template` has a `{}` for each value.
    pub(super) fn check(&mut self, condition: Scalar, template: &str, values: &[Scalar]) {
        let ty = values.first().map_or(Primitive::USIZE, |value| value.ty);
        self.check_with(condition, Message::Template(template.to_owned(), ty), values);
    }

    pub(super) fn check_index(&mut self, index: Scalar, len: Scalar) {
        if self.checks == Checks::ON {
            let within = self.ir.compare(Comparison::ULt, index, len);
            self.check(
                within,
                "index out of bounds: the len is {} but the index is {}",
                &[len, index],
            );
        }
    }

    pub(super) fn report(
        &mut self,
        at: Position,
        sink: Sink,
        format: FactId,
        arguments: &[Expr],
    ) -> Flow<Value> {
        let Fact::Format(format) = self.fact(format) else {
            return self.unsupported("this message");
        };
        let mut values = Vec::new();
        for argument in self.exprs(arguments)? {
            self.flatten(&argument, &mut values)?;
        }
        self.at(at);
        if sink != Sink::Panic {
            return self.print(sink, format, &values).map(|()| Value::UNIT);
        }
        let never = self.ir.bool(false);
        self.check_showing(never, Message::Formatted(format), &values)?;
        Err(Stop::Diverged)
    }

    /// As [`Self::check`], with any number of a user's values.
    pub(super) fn check_showing(
        &mut self,
        condition: Scalar,
        message: Message,
        values: &[Scalar],
    ) -> Flow<()> {
        let room = Failure::MAX_VALUES - ir::Axis::ALL.len();
        if values.len() > room {
            let text = format!("the message is left out, as it has more than {room} numbers");
            self.check(condition, &text, &[]);
        } else {
            self.check_with(condition, message, values);
        }
        Ok(())
    }

    /// Scratch memory of our own, with no checks.
    pub(super) fn own_memory(&mut self, role: MemoryRole, element: Type) -> Rc<Memory> {
        let id = match self.roles.iter().find(|(_, known)| *known == role) {
            Some((id, _)) => *id,
            None => {
                let space = match role {
                    _ if role.is_exchange() && self.exchange == Exchange::Local => Space::Local,
                    MemoryRole::Partials | MemoryRole::Printed => Space::Global { disjoint: true },
                    // Other items write it between barriers.
                    _ => Space::Global { disjoint: false },
                };
                let id = self.ir.new_memory(space, element.align().max(8));
                self.roles.push((id, role));
                id
            }
        };
        Rc::new(Memory { id, element, shape: Vec::new(), pitches: Vec::new() })
    }

    fn print(&mut self, sink: Sink, format: Formatter, values: &[Scalar]) -> Flow<()> {
        let site = self.new_report(sink, Message::Formatted(format), 0, values.len());
        let memory = self.own_memory(MemoryRole::Printed, Type::Primitive(Primitive::USIZE)).id;
        let (zero, size) =
            (self.ir.usize(0), self.ir.bits(Primitive::U32, 1 + values.len() as u64));
        let (capacity, one) =
            (self.ir.bits(Primitive::U32, print::CAPACITY as u64), self.ir.bits(Primitive::U32, 1));
        let count = |this: &mut Self, op, offset| {
            let address = ir::Address { memory, index: zero.value, stride: 8, offset };
            this.ir.define(Primitive::U32, Op::Atomic(op, address, ir::Ordering::Relaxed))
        };
        let word = |this: &mut Self, start: Scalar, at: usize, value: Scalar| {
            let address =
                ir::Address { memory, index: start.value, stride: 8, offset: 8 * (1 + at as u32) };
            let bits = if value.ty.ir.is_float() {
                this.ir.reinterpret(value)
            } else {
                value.signed(false)
            };
            let bits = this.ir.cast_scalar(bits, Primitive::USIZE);
            this.ir.push(Instruction::Store(address, bits.value));
        };
        self.scope(&mut |this, done| {
            // Looking first keeps the count from growing until it wraps.
            let taken = count(this, AtomicOp::Load, 0);
            let has_room = this.ir.compare(Comparison::ULt, taken, capacity);
            this.when(has_room, &mut |this| {
                let start = count(this, AtomicOp::Update(BinaryOp::Add, size.value), 0);
                let end = this.ir.binary(BinaryOp::Add, start, size);
                let (fits, starts) = (
                    this.ir.compare(Comparison::ULe, end, capacity),
                    this.ir.compare(Comparison::ULt, start, capacity),
                );
                this.when(fits, &mut |this| {
                    let number = this.ir.usize(site.0 as usize + 1);
                    std::iter::once(&number)
                        .chain(values)
                        .enumerate()
                        .for_each(|(at, value)| word(this, start, at, *value));
                    this.jump(done)
                })?;
                this.when(starts, &mut |this| {
                    word(this, start, 0, zero);
                    Ok(())
                })
            })?;
            count(this, AtomicOp::Update(BinaryOp::Add, one.value), 4);
            Ok(())
        })
    }
}
