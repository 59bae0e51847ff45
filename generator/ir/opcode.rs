//! The operations of instructions. Each means what LLVM's of the same name does.

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unary {
    FNeg,
    Freeze,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Binary {
    Add,
    Sub,
    Mul,
    SDiv,
    UDiv,
    SRem,
    URem,
    Shl,
    AShr,
    LShr,
    And,
    Or,
    Xor,
    FAdd,
    FSub,
    FMul,
    FDiv,
}

impl Binary {
    pub fn divides(self) -> bool {
        matches!(
            self,
            Self::SDiv | Self::UDiv | Self::SRem | Self::URem | Self::FDiv
        )
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::FAdd | Self::FSub | Self::FMul | Self::FDiv)
    }
}

/// The operands' type says whether a comparison is signed. With a NaN, only `Ne` holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Relation {
    Eq,
    Ne,
    Lt,
    Le,
    Gt,
    Ge,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Conversion {
    Bitcast,
    AddrSpaceCast,
    PtrToInt,
    IntToPtr,
    FpToSi,
    FpToUi,
    SiToFp,
    UiToFp,
    FpExt,
    FpTrunc,
    SExt,
    ZExt,
    Trunc,
}

/// What an atomic read-modify-write does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Update {
    Add,
    Sub,
    And,
    Or,
    Xor,
    Min,
    Max,
    UMin,
    UMax,
    Xchg,
}
