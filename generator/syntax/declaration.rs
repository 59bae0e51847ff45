//! A `[[builtin]]` or `[[helper]]`, with all its strings parsed.

use indexmap::IndexMap;

use super::ast::{Block, Condition, Example, Expr, External, Name, ParamKind, Signature, Template};
use crate::base::source::{Origin, Span};
use crate::base::types::Scalar;
use crate::spec::records::{Accuracy, Effects, Hard, Item, Spanned, Vectors};

#[derive(Clone, Debug)]
pub struct Declaration {
    pub is_builtin: bool,
    /// An override is a helper that no spec names, and that a builtin calls where the profile has it.
    pub is_override: bool,
    /// A tier is a helper that no spec names, and that stands in for a builtin which is not accurate enough.
    pub is_tier: bool,
    /// Whether users' specs may call this standard helper.
    pub is_public: bool,
    pub origin: Origin,
    pub signature: Signature,
    pub doc: String,
    pub axes: Vec<Axis>,
    pub filter: Option<Expr>,
    pub requires: Option<Condition>,
    /// The variants in order, and last the portable definition. Empty when that could not be parsed.
    pub variants: Vec<Variant>,
    pub packed: Vec<Variant>,
    pub examples: Vec<Example>,
    pub domain: Option<Block>,
    pub accuracy: IndexMap<Scalar, Spanned<Accuracy>>,
    pub reference: Option<Reference>,
    /// The range in which a parameter's values usually lie, by its name.
    pub typical: IndexMap<String, [f64; 2]>,
    pub tried: Vec<Tried>,
    /// The parameters that its PTX takes as literals. Each is among `tried` too.
    pub immediates: Vec<Tried>,
    pub inline: bool,
    /// Whether the same arguments always call for the same result.
    pub is_repeatable: bool,
    /// The declared effects of a device-only function.
    pub device_only: Option<Effects>,
    pub vectors: Option<Vectors>,
    pub broadcast: Vec<usize>,
    pub uniform: Vec<usize>,
    pub replace: bool,
    /// Whether it is a standard builtin that is later than some users' own, which keep their symbols.
    pub gives_way: bool,
    /// Whether a replacement is held to the standard builtin's examples, limit and reference.
    pub inherits: bool,
    pub header: bool,
    pub mangle: bool,
    /// The surface that offers a builtin, unless that is the first.
    pub surface: Option<Name>,
    /// Whether its wrappers may take a number where another file's have their names.
    pub numbered: bool,
}

#[derive(Clone, Debug)]
pub struct Axis {
    pub name: String,
    pub values: Item,
    pub span: Span,
}

/// The keys `reference` and `sweep`.
#[derive(Clone, Debug)]
pub struct Reference {
    pub value: Block,
    pub within: Option<Block>,
    pub exact: Option<Block>,
    pub absolute: Option<Block>,
    pub allowance: Option<Block>,
    pub rounding: Option<Expr>,
    pub flushed: Option<Block>,
    pub flushes: bool,
    pub either_zero: bool,
    pub hard: Option<Hard>,
}

/// The only values that a check passes for one parameter.
#[derive(Clone, Debug)]
pub struct Tried {
    pub name: String,
    pub values: Vec<i64>,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub struct Variant {
    pub when: Option<Condition>,
    /// Of a packed variant.
    pub lanes: Option<Expr>,
    pub definition: Definition,
    pub span: Span,
}

#[derive(Clone, Debug)]
pub enum Definition {
    Body(Block),
    Intrinsic(External),
    Ptx(Template),
    Import(External),
    ImportVariable(Template),
    SameAs(Template),
}

impl Declaration {
    /// A helper with no definition yet, and every other key at its default.
    pub fn new(signature: Signature, origin: Origin) -> Self {
        Self {
            is_builtin: false,
            is_override: false,
            is_tier: false,
            is_public: false,
            origin,
            signature,
            doc: String::new(),
            axes: Vec::new(),
            filter: None,
            requires: None,
            variants: Vec::new(),
            packed: Vec::new(),
            examples: Vec::new(),
            domain: None,
            accuracy: IndexMap::new(),
            reference: None,
            typical: IndexMap::new(),
            tried: Vec::new(),
            immediates: Vec::new(),
            inline: true,
            is_repeatable: true,
            device_only: None,
            vectors: None,
            broadcast: Vec::new(),
            uniform: Vec::new(),
            replace: false,
            gives_way: false,
            inherits: true,
            header: false,
            mangle: true,
            surface: None,
            numbered: false,
        }
    }

    pub fn span(&self) -> Span {
        self.signature.span
    }

    /// Whether it is a helper that specs call by its name.
    pub fn is_named_helper(&self) -> bool {
        !self.is_builtin && !self.is_override && !self.is_tier
    }

    pub fn same_as(&self) -> Option<&Template> {
        match &self.variants.last()?.definition {
            Definition::SameAs(name) => Some(name),
            _ => None,
        }
    }

    pub fn is_variadic(&self) -> bool {
        self.signature
            .params
            .last()
            .is_some_and(|last| matches!(last.kind, ParamKind::Variadic))
    }
}
