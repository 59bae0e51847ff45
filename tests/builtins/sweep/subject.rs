//! One math builtin on one float type, with its reference and with what its spec claims.

use anyhow::{Context, Result, bail, ensure};
use clcgen::base::float::hex;
use clcgen::base::types::{Space, Type};
use clcgen::expand::{Catalog, InstanceId};
use clcgen::spec::records::Accuracy;
use rustc_apfloat::Float;
use rustc_apfloat::ieee::Double;

use crate::format::Format;
use crate::references::Reference;
use clcgen::expand::DeclarationId;

/// The folders of specs whose every builtin is swept.
const CATEGORIES: [&str; 2] = ["math", "native"];

/// OpenCL lets it give any value.
const UNSPECIFIED: &str = "mad";

/// What an argument or a result is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Float,
    Integer,
}

impl Kind {
    pub fn encode(self, format: Format, value: f64) -> u64 {
        match self {
            Self::Float => format.encode(value),
            Self::Integer => (value as i32).cast_unsigned().into(),
        }
    }

    pub fn decode(self, format: Format, bits: u64) -> f64 {
        match self {
            Self::Float => format.decode(bits),
            Self::Integer => (bits as i32).into(),
        }
    }

    pub fn show(self, value: f64) -> String {
        if self == Self::Float {
            hex(value)
        } else {
            value.to_string()
        }
    }
}

pub struct Subject {
    pub instance: InstanceId,
    pub reference: Reference,
    pub format: Format,
    pub arguments: Vec<Kind>,
    /// The returned value, and then any that is stored.
    pub results: Vec<Kind>,
    /// None where the spec claims exact results.
    pub accuracy: Option<Accuracy>,
    /// The declaration that holds `accuracy`. An axis can make several names share one.
    pub declaration: DeclarationId,
}

impl Subject {
    pub fn title(&self) -> String {
        format!("{}({})", self.reference.name, self.format.scalar().c_name())
    }

    pub fn limit(&self) -> f64 {
        self.accuracy.as_ref().map_or(0.0, |accuracy| accuracy.ulp)
    }

    pub fn opencl_limit(&self) -> f64 {
        self.reference.limits[self.format as usize]
    }

    pub fn absolute(&self) -> f64 {
        self.accuracy
            .as_ref()
            .and_then(|accuracy| accuracy.absolute)
            .unwrap_or(0.0)
    }

    pub fn measured(&self) -> Option<f64> {
        self.accuracy.as_ref()?.measured
    }

    pub fn shares_record_with(&self, other: &Self) -> bool {
        (self.declaration, self.format) == (other.declaration, other.format)
    }

    /// Whether it has few enough inputs to try them all.
    pub fn is_enumerable(&self) -> bool {
        self.arguments.len() == 1 && self.format != Format::F64
    }

    /// Arguments as `worst` has them.
    pub fn show(&self, arguments: &[f64]) -> String {
        self.arguments
            .iter()
            .zip(arguments)
            .map(|(kind, &value)| kind.show(value))
            .collect::<Vec<_>>()
            .join(", ")
    }

    pub fn recorded_worst(&self) -> Option<Vec<f64>> {
        let number = |text: &str| {
            Some(f64::from_bits(
                text.trim().parse::<Double>().ok()?.to_bits() as u64,
            ))
        };
        let arguments = self
            .accuracy
            .as_ref()?
            .worst
            .as_ref()?
            .split(',')
            .map(number)
            .collect::<Option<Vec<_>>>()?;
        Some(arguments).filter(|arguments| arguments.len() == self.arguments.len())
    }

    /// Checks that the spec claims no less than OpenCL requires.
    pub fn check_claim(&self) -> Result<()> {
        let claimed = self.limit();
        let required = self.opencl_limit();
        ensure!(
            claimed <= required,
            "its spec allows {claimed} ulp, and OpenCL only {required}"
        );
        ensure!(
            self.absolute() == 0.0 || required.is_infinite(),
            "OpenCL allows it no absolute error"
        );
        ensure!(claimed.is_finite(), "its spec needs a finite limit");
        Ok(())
    }
}

/// Every math builtin, in order of name. The forms for other address spaces share the body of the private one.
pub fn all(catalog: &Catalog, references: &[Reference]) -> Result<Vec<Subject>> {
    let mut subjects = Vec::new();
    for overload in catalog
        .overloads
        .iter()
        .filter(|overload| overload.lanes == 1 && overload.name != UNSPECIFIED)
    {
        let id = overload.instance;
        let name = &overload.name;
        let instance = &catalog.instances[id];
        let declaration = catalog.declaration(id);
        let types = || instance.params.iter().map(|param| &param.ty);
        let pointers = || types().filter_map(Type::as_pointer);
        if !CATEGORIES.contains(&catalog.source(id).category())
            || pointers().any(|to| to.space != Space::Private)
        {
            continue;
        }
        let Some(reference) = references.iter().find(|reference| reference.name == *name) else {
            bail!("`{name}` has no reference; add one under tests/builtins/sweep/references");
        };
        let float = |ty: &Type| {
            Format::ALL
                .into_iter()
                .find(|format| ty.scalar() == Some(format.scalar()))
        };
        let format = types()
            .chain([&instance.result])
            .find_map(float)
            .context("a math builtin has a float type")?;
        let kind = |ty: &Type| {
            if float(ty).is_some() {
                Kind::Float
            } else {
                Kind::Integer
            }
        };
        subjects.push(Subject {
            instance: id,
            reference: reference.clone(),
            format,
            arguments: types()
                .filter(|ty| ty.as_pointer().is_none())
                .map(kind)
                .collect(),
            results: [&instance.result]
                .into_iter()
                .chain(pointers().map(|pointer| &pointer.to))
                .map(kind)
                .collect(),
            accuracy: declaration.accuracy.get(&format.scalar()).cloned(),
            declaration: instance.declaration,
        });
    }
    subjects.sort_by(|a, b| (&a.reference.name, a.format).cmp(&(&b.reference.name, b.format)));
    Ok(subjects)
}
