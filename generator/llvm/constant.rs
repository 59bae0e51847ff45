//! Constants: making them, taking them apart, and finding what they point at.

use super::binding::{Raw, raws};
use super::{Context, Layout, Opcode, Type, TypeKind, Value, ValueKind};
use crate::base::types::Space;

/// Where a constant points.
#[derive(Clone, Copy)]
pub struct Address<'c> {
    /// A variable or a function.
    pub symbol: Value<'c>,
    pub offset: u64,
    /// Whether it is a generic address, and not one within the symbol's own space.
    pub is_generic: bool,
}

impl<'c> Type<'c> {
    calls! {
        pub fn zero() -> Value<'c> = LLVMConstNull;
        pub fn undefined() -> Value<'c> = LLVMGetUndef;
        fn integer_of(bits: u64, is_signed: bool) -> Value<'c> = LLVMConstInt;
        fn offset_of(base: Value<'c>, indices: &[Raw], count: u32) -> Value<'c> = LLVMConstGEP2;
    }

    /// An integer of this type, or a vector with it in each lane.
    pub fn splat(self, bits: u64) -> Value<'c> {
        match self.kind() {
            TypeKind::VECTOR => self
                .context()
                .builder()
                .compose(self, |_| self.element().constant(bits)),
            _ => self.constant(bits),
        }
    }

    /// An integer of this type.
    pub fn constant(self, bits: u64) -> Value<'c> {
        self.integer_of(bits, false)
    }
}

impl<'c> Context {
    calls! {
        &'c Self:
        fn string_of(bytes: *const u8, length: u32, has_no_end: bool) -> Value<'c> = LLVMConstStringInContext;
        fn fields_of(fields: &[Raw], count: u32, is_packed: bool) -> Value<'c> = LLVMConstStructInContext;
    }

    pub fn constant_bytes(&'c self, bytes: &[u8]) -> Value<'c> {
        self.string_of(bytes.as_ptr(), bytes.len() as u32, true)
    }

    pub fn packed_constant(&'c self, fields: &[Value<'c>]) -> Value<'c> {
        self.fields_of(&raws(fields), fields.len() as u32, true)
    }
}

impl<'c> Value<'c> {
    calls! {
        pub fn is_constant() -> bool = LLVMIsConstant;
        /// Whether it is a constant whose bits are all 0.
        pub fn is_zero() -> bool = LLVMIsNull;
        /// Poison counts.
        pub fn is_undefined() -> bool = LLVMIsUndef;
        /// A constant pointer as another type, in any address space.
        pub fn cast_constant(to: Type<'c>) -> Self = LLVMConstPointerCast;
        /// A constant integer as a pointer.
        pub fn constant_pointer(to: Type<'c>) -> Self = LLVMConstIntToPtr;
        fn unsigned() -> u64 = LLVMConstIntGetZExtValue;
        fn signed() -> u64 = LLVMConstIntGetSExtValue;
        fn as_data() -> Option<Self> = LLVMIsAConstantDataSequential;
        fn data_element(at: u32) -> Self = LLVMGetElementAsConstant;
    }

    /// The value of a constant integer of up to 64 bits.
    pub fn integer(self) -> Option<u64> {
        let fits = || self.ty().kind() == TypeKind::INTEGER && self.ty().width() <= 64;
        (self.kind() == ValueKind::INTEGER && fits()).then(|| self.unsigned())
    }

    /// Whether it is an array or a vector of plain numbers, which are then not its operands.
    pub fn is_data(self) -> bool {
        self.as_data().is_some()
    }

    /// A field, an element or a lane of a constant that lists them.
    pub fn constant_part(self, at: u32) -> Self {
        if self.is_data() {
            self.data_element(at)
        } else {
            self.operand(at)
        }
    }

    /// A constant integer or float, as memory holds it.
    pub fn number_bytes(self, layout: Layout<'c>) -> Vec<u8> {
        let (context, size) = (self.context(), layout.stored_size(self.ty()));
        // On constants, a builder makes no instruction.
        let folder = context.builder();
        let [own, whole] =
            [layout.bits(self.ty()), 8 * size].map(|bits| context.integer(bits as u32));
        let bits = folder.cast(Opcode::ZEXT, folder.cast(Opcode::BITCAST, self, own), whole);
        let byte = |at| {
            folder.cast(
                Opcode::TRUNC,
                folder.binary(Opcode::LSHR, bits, whole.constant(8 * at)),
                context.integer(8),
            )
        };
        (0..size).map(|at| byte(at).unsigned() as u8).collect()
    }

    /// Where a constant pointer points, or an integer that was made of one.
    pub fn address(self, layout: Layout<'c>) -> Option<Address<'c>> {
        if matches!(self.kind(), ValueKind::VARIABLE | ValueKind::FUNCTION) {
            return Some(Address {
                symbol: self,
                offset: 0,
                is_generic: self.ty().points_into(Space::Private),
            });
        }
        if self.kind() != ValueKind::EXPRESSION || layout.bits(self.ty()) != 64 {
            return None;
        }
        let mut address = self.operand(0).address(layout)?;
        let further = match self.opcode() {
            Opcode::BITCAST | Opcode::PTR_TO_INT | Opcode::INT_TO_PTR => 0,
            Opcode::SPACE_CAST => {
                address.is_generic = self.ty().points_into(Space::Private);
                0
            }
            Opcode::ADD => self.operand(1).integer()?,
            Opcode::OFFSET => self.constant_offset(layout)?,
            _ => return None,
        };
        address.offset = address.offset.wrapping_add(further);
        Some(address)
    }

    /// The alloca that a pointer is a constant number of bytes into, and that number.
    pub fn place_in_variable(self, layout: Layout<'c>) -> Option<(Self, u64)> {
        let further = match self.opcode() {
            Opcode::ALLOCA => return Some((self, 0)),
            Opcode::BITCAST => 0,
            Opcode::OFFSET => self.constant_offset(layout)?,
            _ => return None,
        };
        let (variable, offset) = self.operand(0).place_in_variable(layout)?;
        Some((variable, offset.wrapping_add(further)))
    }

    /// The bytes that a `getelementptr` adds, if its indices are constants.
    fn constant_offset(self, layout: Layout<'c>) -> Option<u64> {
        let mut ty = self.indexed_type().array(0);
        let mut offset = 0u64;
        for index in &self.operands()[1..] {
            let at = index.integer().map(|_| index.signed())?;
            offset = offset.wrapping_add(match ty.kind() {
                TypeKind::STRUCT => layout.offset(ty, at as u32),
                _ => at.wrapping_mul(layout.size(ty.element())),
            });
            ty = ty.part(at as u32);
        }
        Some(offset)
    }
}

impl<'c> Address<'c> {
    /// As a pointer to a byte.
    pub fn constant(self) -> Value<'c> {
        let context = self.symbol.context();
        let byte = context.integer(8);
        let own = self
            .symbol
            .cast_constant(byte.pointer_in(self.symbol.ty().space().unwrap_or_default()));
        let base = if self.is_generic {
            own.cast_constant(byte.pointer(Space::Private))
        } else {
            own
        };
        byte.offset_of(base, &raws(&[context.integer(64).constant(self.offset)]), 1)
    }
}
