//! Records lines, scopes and variables for debuggers. Below `Full`, it changes no instruction.

use std::sync::Arc;

use syclone_ir::debug::{
    DataShape, DataType, DataTypeId, DebugInfo, DebugLevel, Location, Member, Scope, ScopeId,
    Variable,
};
use syclone_ir::{self as ir, LocationId};
use syclone_syntax::{LocalId, Pattern, Position};

use super::frame::Source;
use super::place::Place;
use super::value::Value;
use super::{Flow, Lowering};
use crate::data::{Primitive, Type};

/// Where statements are attributed. Outside the user's code there is none.
#[derive(Clone, Copy)]
pub(super) struct Cursor {
    at: Location,
    /// The function's file. A position in another, which a macro can give, is passed over.
    file: u32,
    /// How many parameters the function has shown, and the variable that is the next.
    parameters: (u32, Option<LocalId>),
}

pub(super) struct Recorder {
    info: Option<DebugInfo>,
    cursor: Option<Cursor>,
}

impl Recorder {
    pub(super) fn new(level: DebugLevel) -> Self {
        let info = (level != DebugLevel::Off).then(|| DebugInfo {
            level,
            entry: LocationId(0),
            locations: ir::Arena::default(),
            scopes: ir::Arena::default(),
            types: ir::Arena::default(),
            variables: Vec::new(),
        });
        Self { info, cursor: None }
    }

    /// The information, with the kernel's own function under its final name.
    pub(super) fn finish(self, symbol: &str) -> Option<Arc<DebugInfo>> {
        let mut info = self.info.filter(|info| !info.scopes.is_empty())?;
        if let Scope::Function { linkage_name, .. } = &mut info.scopes[ScopeId(0)] {
            symbol.clone_into(linkage_name);
        }
        Some(Arc::new(info))
    }

    pub(super) fn level(&self) -> DebugLevel {
        self.info.as_ref().map_or(DebugLevel::Off, |info| info.level)
    }

    fn is_full(&self) -> bool {
        self.cursor.is_some()
            && self.info.as_ref().is_some_and(|info| info.level == DebugLevel::Full)
    }

    pub(super) fn save(&self) -> Option<Cursor> {
        self.cursor
    }

    pub(super) fn restore(&mut self, cursor: Option<Cursor>) {
        self.cursor = cursor;
    }

    pub(super) fn move_to(&mut self, position: Position) {
        if let Some(cursor) = self.cursor.as_mut().filter(|cursor| cursor.file == position.file) {
            (cursor.at.line, cursor.at.column) = (position.line, position.column);
        }
    }

    pub(super) fn location(&mut self) -> Option<LocationId> {
        let (info, at) = (self.info.as_mut()?, self.cursor?.at);
        let last =
            info.locations.iter().next_back().filter(|(_, last)| **last == at).map(|(id, _)| id);
        Some(last.unwrap_or_else(|| info.locations.push(at)))
    }

    pub(super) fn enter_function(&mut self, source: &Source, at: Position, path: &str) {
        let call = self.location();
        let Some(info) = &mut self.info else { return };
        // A reduction's operator runs outside the user's closure, which stays the one root.
        let inlined_at = call.or((!info.scopes.is_empty()).then_some(info.entry));
        let scope = info.scopes.push(Scope::Function {
            name: source.function.name.clone(),
            linkage_name: ir::symbol::linkage_name(path),
            file: source.function.files[at.file as usize].clone(),
            line: at.line,
            inlined_at,
        });
        let start = Location { scope, line: at.line, column: at.column };
        info.locations.push(start);
        self.cursor = Some(Cursor { at: start, file: at.file, parameters: (0, None) });
    }

    pub(super) fn enter_block(&mut self, at: Position) {
        if !self.is_full() {
            return;
        }
        self.move_to(at);
        if let (Some(start), Some(info), Some(cursor)) =
            (self.location(), &mut self.info, &mut self.cursor)
        {
            cursor.at.scope = info.scopes.push(Scope::Block { start });
        }
    }

    /// Notes that `pattern` is a parameter, which debuggers list as one if it is a plain name.
    pub(super) fn expect_parameter(&mut self, pattern: &Pattern) {
        if let (Some(cursor), Pattern::Bind { local, .. }) = (&mut self.cursor, pattern) {
            cursor.parameters = (cursor.parameters.0 + 1, Some(*local));
        }
    }

    fn declare(
        &mut self,
        local: LocalId,
        name: &str,
        ty: &Type,
        memory: ir::MemoryId,
        indirect: bool,
    ) {
        let (Some(location), Some(info), Some(cursor)) =
            (self.location(), &mut self.info, self.cursor)
        else {
            return;
        };
        let parameter = (cursor.parameters.1 == Some(local)).then_some(cursor.parameters.0);
        let ty = data_type(info, ty);
        info.variables.push(Variable {
            name: name.to_owned(),
            location,
            parameter,
            ty,
            memory,
            indirect,
        });
    }
}

fn intern(info: &mut DebugInfo, ty: DataType) -> DataTypeId {
    let known = info.types.iter().find(|(_, known)| **known == ty).map(|(id, _)| id);
    known.unwrap_or_else(|| info.types.push(ty))
}

fn data_type(info: &mut DebugInfo, ty: &Type) -> DataTypeId {
    let (name, shape) = match ty {
        Type::Primitive(primitive) => {
            let shape = match *primitive {
                Primitive::BOOL => DataShape::Bool,
                Primitive { ir, .. } if ir.is_float() => DataShape::Float,
                Primitive { signed: true, .. } => DataShape::Signed,
                Primitive { signed: false, .. } => DataShape::Unsigned,
            };
            (primitive.name(), shape)
        }
        Type::Array(element, len) => {
            let element = data_type(info, element);
            (
                format!("[{}; {len}]", info.types[element].name),
                DataShape::Array { element, length: *len as u32 },
            )
        }
        Type::Record(_) | Type::Enum(_) | Type::Open => record_type(info, ty),
    };
    intern(info, DataType { name, bytes: ty.bytes() as u32, shape })
}

fn record_type(info: &mut DebugInfo, ty: &Type) -> (String, DataShape) {
    let name = ty.origin().name;
    // Debuggers name the variants of a tag that counts them, and show any other as a number.
    let tag_bytes = match ty.tags() {
        Some(tags) => tags.are_in_sequence().then(|| tags.ty.ir.bytes()),
        None => matches!(ty, Type::Enum(_)).then_some(4),
    };
    let tag =
        || DataShape::Tag(ty.fields()[1..].iter().map(|variant| variant.name.clone()).collect());
    if tag_bytes == Some(ty.bytes() as u32) && ty.leaves() == 1 {
        return (name.to_owned(), tag());
    }
    let mut members = Vec::new();
    for (at, field) in ty.fields().iter().enumerate().filter(|(_, field)| field.ty.leaves() > 0) {
        let ty = match (at, tag_bytes, ty.tags()) {
            (0, Some(bytes), _) => {
                intern(info, DataType { name: format!("{name}::Tag"), bytes, shape: tag() })
            }
            (0, None, Some(tags)) => data_type(info, &Type::Primitive(tags.ty)),
            _ => data_type(info, &field.ty),
        };
        let is_numbered = field.name.starts_with(|first: char| first.is_ascii_digit());
        let name = if is_numbered { format!("__{}", field.name) } else { field.name.clone() };
        members.push(Member { name, ty, offset: field.offset as u32 });
    }
    let parts =
        || Vec::from_iter(members.iter().map(|member| &*info.types[member.ty].name)).join(", ");
    (
        if name.is_empty() { format!("({})", parts()) } else { name.to_owned() },
        DataShape::Struct(members),
    )
}

impl Lowering {
    fn shows_variables(&self) -> bool {
        self.ir.debug.is_full() && !self.frame.environment.is_library
    }

    fn declare(&mut self, local: LocalId, ty: &Type, memory: ir::MemoryId, indirect: bool) {
        let name = &self.frame.environment.source.function.locals[local as usize].name;
        self.ir.debug.declare(local, name, ty, memory, indirect);
    }

    /// Where a variable is kept.
    pub(super) fn variable_storage(&mut self, local: LocalId, ty: Type) -> Flow<Place> {
        if !self.shows_variables() || ty.leaves() == 0 {
            return self.allocate(ty);
        }
        let place = self.allocate_bytes(ty)?;
        self.declare(local, &place.ty, place.whole_memory().expect("it is new"), false);
        Ok(place)
    }

    /// Lets debuggers see a variable that needs no storage of its own.
    pub(super) fn show_to_debuggers(&mut self, local: LocalId, value: &Value) -> Flow<()> {
        if !self.shows_variables() {
            return Ok(());
        }
        match value {
            Value::Memory(memory) => self.declare(local, &memory.element, memory.id, true),
            Value::Shared(place) | Value::Exclusive(place)
                if let Some(memory) = place.whole_memory() =>
            {
                self.declare(local, &place.ty, memory, matches!(value, Value::Exclusive(_)));
            }
            _ if let Some(ty) = value.data_type() => {
                let place = self.variable_storage(local, ty)?;
                self.store(&place, value)?;
            }
            _ => {}
        }
        Ok(())
    }
}
