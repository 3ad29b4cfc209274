//! The part of Rust that kernels are written in, with names resolved.
#![expect(missing_docs, reason = "the nodes are Rust's, and say so where they differ")]

use std::rc::Rc;

use crate::wire::{Wire, wire};

/// Indexes [`Function::locals`].
pub type LocalId = u32;
/// Indexes the facts that come with a function.
pub type FactId = u32;
/// Identifies a loop or a labelled block within its function.
pub type TargetId = u32;

wire! {
    /// A kernel or a helper.
    pub struct Function {
        pub name: String,
        pub files: Vec<String>,
        pub locals: Vec<Local>,
        /// The locals that hold a kernel's captures, in order.
        pub captures: Vec<LocalId>,
        pub code: Closure,
    }

    pub struct Local {
        pub name: String,
        pub at: Position,
        pub mutable: bool,
        /// The form of its type, unless the syntax shows a number or a closure.
        pub form: Option<FactId>,
    }

    #[derive(Copy, Default)]
    pub struct Position {
        /// Indexes [`Function::files`].
        pub file: u32,
        pub line: u32,
        pub column: u32,
    }

    pub struct Closure {
        pub at: Position,
        pub parameters: Vec<Pattern>,
        /// The outer variables that it names, unless it is `move`.
        pub borrowed: Vec<LocalId>,
        pub body: Expr,
    }

    pub struct Expr {
        pub at: Position,
        pub kind: Box<ExprKind>,
    }

    pub enum ExprKind {
        Literal { literal: Literal, ty: LiteralType },
        Constant { value: FactId },
        /// A path in lower case. It is a function, unless `callee` says that it is the constant `value`.
        Function { callee: FactId, name: String, value: FactId },
        Local { local: LocalId },
        /// `_` on the left of an assignment.
        Discard,
        Field { base: Expr, name: String },
        Index { base: Expr, index: Expr },
        /// `base[range]`. `is_mutable` tells how the native body takes it from a memory.
        Slice { base: Expr, range: Expr, is_mutable: bool },
        /// `form` is the operand's.
        Deref { operand: Expr, form: FactId },
        /// `form` is the reference's. It is absent where the operand or its variable shows it.
        Borrow { operand: Expr, mutable: bool, form: Option<FactId> },
        /// `overload` is absent where the syntax shows that the operands are primitive.
        Unary { op: UnaryOp, operand: Expr, overload: Option<FactId> },
        Binary { op: BinaryOp, left: Expr, right: Expr, overload: Option<FactId> },
        And { left: Expr, right: Expr },
        Or { left: Expr, right: Expr },
        Assign { place: Expr, value: Expr },
        /// `order` tells which side Rust runs first, and is absent where that cannot matter.
        Update {
            op: BinaryOp, place: Expr, value: Expr, overload: Option<FactId>, order: Option<FactId>
        },
        Cast { operand: Expr, ty: FactId },
        Tuple { parts: Vec<Expr> },
        Array { elements: Vec<Expr> },
        Repeat { element: Expr, len: FactId },
        /// A struct or a variant. The fields of a tuple-like one are named by number.
        Construct { ty: FactId, fields: Vec<(String, Expr)>, rest: Option<Expr> },
        Range { start: Option<Expr>, end: Option<Expr>, inclusive: bool },
        /// A function or a method. A method's receiver is its first argument. If it `stores`, the native
        /// body stores the memory that the arguments borrowed as soon as it returns.
        Call { callee: FactId, name: String, arguments: Vec<Expr>, is_method: bool, stores: bool },
        /// A closure, or a function that a local holds. `in_place` tells whether a call can change it.
        CallValue { callee: Expr, arguments: Vec<Expr>, stores: bool, in_place: Option<FactId> },
        /// `moved` is the outer variables that a `move` closure names.
        Closure { closure: Rc<Closure>, moved: Vec<LocalId> },
        Block { label: Option<TargetId>, statements: Vec<Statement>, tail: Option<Expr> },
        /// Only in a condition, alone or under `&&`.
        Let { pattern: Pattern, value: Expr },
        If { condition: Expr, then: Expr, otherwise: Option<Expr> },
        Match { value: Expr, arms: Vec<Arm> },
        Loop { label: TargetId, condition: Option<Expr>, body: Expr },
        For { label: TargetId, pattern: Pattern, items: Expr, body: Expr },
        Break { label: TargetId, value: Option<Expr> },
        Continue { label: TargetId },
        Return { value: Option<Expr> },
        /// `conversion` is what `From` does to an error.
        Try { operand: Expr, conversion: FactId },
        /// `format` turns the arguments' values into text.
        Report { sink: Sink, format: FactId, arguments: Vec<Expr> },
    }

    /// A number as written, without underscores or a suffix. An integer is in base ten.
    pub enum Literal {
        Bool { value: bool },
        Int { digits: String },
        Float { digits: String },
    }

    #[derive(Copy)]
    pub enum LiteralType {
        Known { ty: FactId },
        /// That of the other operand, or of the value that a pattern tests.
        Sibling,
        /// The literal is the operand of a cast to `ty`, which rustc takes as a hint.
        CastTo { ty: FactId },
    }

    #[derive(Copy)]
    pub enum Sink {
        Panic,
        Out,
        Err,
    }

    #[derive(Copy)]
    pub enum UnaryOp {
        Neg,
        Not,
    }

    #[derive(Copy)]
    pub enum BinaryOp {
        Add, Sub, Mul, Div, Rem, BitAnd, BitOr, BitXor, Shl, Shr, Eq, Ne, Lt, Le, Gt, Ge,
    }

    pub enum Statement {
        Let { at: Position, pattern: Pattern, value: Option<Expr>, otherwise: Option<Expr> },
        Expr { expr: Expr },
    }

    pub struct Arm {
        pub pattern: Pattern,
        pub guard: Option<Expr>,
        pub body: Expr,
    }

    pub enum Pattern {
        Any,
        Bind { local: LocalId, inner: Option<Box<Pattern>> },
        /// A literal or a constant.
        Equal { value: Expr },
        Range { start: Option<Expr>, end: Option<Expr>, inclusive: bool },
        Deref { inner: Box<Pattern> },
        Either { alternatives: Vec<Pattern> },
        /// A tuple, an array or a tuple-like struct or variant, and what follows its `..`.
        /// `rest` is the variable of `rest @ ..`.
        Sequence {
            variant: Option<Variant>, first: Vec<Pattern>, rest: Option<Box<Pattern>>,
            last: Option<Vec<Pattern>>
        },
        Fields { variant: Variant, fields: Vec<(String, Pattern)> },
        /// A variant without fields, under its own name.
        Unit { name: String },
    }

    /// The path in a pattern, which may also be a struct's.
    pub enum Variant {
        Named { name: String },
        /// A `use` may have renamed it, so rustc has resolved it.
        Resolved { variant: FactId },
    }
}

impl Function {
    /// One of its positions, as `file:line:column`.
    pub fn location(&self, at: Position) -> String {
        format!("{}:{}:{}", self.files[at.file as usize], at.line, at.column)
    }

    /// The bytes that [`decode`](Self::decode) reads.
    #[inline]
    pub fn encode(&self) -> Vec<u8> {
        let mut out = Vec::new();
        self.write(&mut out);
        out
    }

    /// Reads what [`encode`](Self::encode) wrote.
    pub fn decode(mut bytes: &[u8]) -> Option<Self> {
        Self::read(&mut bytes).filter(|_| bytes.is_empty())
    }
}

impl BinaryOp {
    /// Whether the result is a `bool`.
    pub fn compares(self) -> bool {
        matches!(self, Self::Eq | Self::Ne | Self::Lt | Self::Le | Self::Gt | Self::Ge)
    }

    /// Whether the right operand's type is independent of the left's.
    pub fn shifts(self) -> bool {
        matches!(self, Self::Shl | Self::Shr)
    }
}
