//! The builtins that there should be, listed without the specs, and the PTX instruction of each.

use std::sync::LazyLock;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Format {
    Bf16,
    F16,
    F32,
    F64,
}

impl Format {
    pub fn bits(self) -> u32 {
        [16, 16, 32, 64][self as usize]
    }

    pub fn fraction_bits(self) -> u32 {
        [7, 10, 23, 52][self as usize]
    }

    pub fn sign(self) -> u64 {
        1 << (self.bits() - 1)
    }

    pub fn least_normal(self) -> u64 {
        1 << self.fraction_bits()
    }

    pub fn infinity(self) -> u64 {
        self.sign() - self.least_normal()
    }

    pub fn one(self) -> u64 {
        self.infinity() >> 1 & self.infinity()
    }

    pub fn is_nan(self, bits: u64) -> bool {
        bits & !self.sign() > self.infinity()
    }

    /// Zero, subnormals, the least normal, values about 1, the greatest, infinity and both kinds of NaN, of each sign.
    pub fn edges(self) -> Vec<u64> {
        let normal = self.least_normal();
        let one = self.one();
        let infinity = self.infinity();
        let finite = [
            0,
            1,
            normal - 1,
            normal,
            one - 1,
            one,
            one + normal + normal / 4,
            infinity - 1,
        ];
        let positive = finite
            .into_iter()
            .chain([infinity, infinity + 1, infinity + normal / 2]);
        positive
            .flat_map(|bits| [bits, bits | self.sign()])
            .collect()
    }
}

#[derive(Clone, Debug)]
pub struct Operation {
    /// Such as `nvvm_fma_rn_ftz_relu_bf16x2`.
    pub name: String,
    /// Such as `fma_rn`.
    pub stem: &'static str,
    pub format: Format,
    pub lanes: usize,
}

/// All but the conversions.
pub static OPERATIONS: LazyLock<Vec<Operation>> = LazyLock::new(|| {
    use Format::*;
    let types = [
        ("bf16", Bf16, 1),
        ("bf16x2", Bf16, 2),
        ("f16", F16, 1),
        ("f16x2", F16, 2),
        ("f", F32, 1),
        ("d", F64, 1),
    ];
    let mut all = Vec::new();
    for (suffix, format, lanes) in types {
        let mut add = |stems: &[&'static str], flushes: bool, modifiers: &[&str]| {
            for stem in stems {
                for ftz in if flushes { &["", "_ftz"][..] } else { &[""] } {
                    let names = modifiers
                        .iter()
                        .map(|modifier| format!("nvvm_{stem}{ftz}{modifier}_{suffix}"));
                    all.extend(names.map(|name| Operation {
                        name,
                        stem,
                        format,
                        lanes,
                    }));
                }
            }
        };
        let extrema: &[&str] = if format == F64 {
            &[""]
        } else {
            &["", "_nan", "_xorsign_abs", "_nan_xorsign_abs"]
        };
        add(&["fmin", "fmax"], format != F64, extrema);
        if format.bits() == 16 {
            add(&["fma_rn"], true, &["", "_sat", "_relu"]);
            add(&["abs", "neg"], format == F16, &[""]);
        } else {
            add(
                &["fma_rn"],
                format == F32,
                if format == F32 { &["", "_sat"] } else { &[""] },
            );
            add(
                &["ceil", "floor", "trunc", "round", "fabs"],
                format == F32,
                &[""],
            );
            add(
                &["sqrt_rn", "add_rn", "mul_rn", "div_rn", "rcp_rn"],
                format == F32,
                &[""],
            );
        }
    }
    all
});

/// Each conversion from f32, with its instruction, which needs sm_80.
pub const NARROWINGS: [(&str, &str); 8] = [
    ("nvvm_f2bf16_rn", "cvt.rn.bf16.f32"),
    ("nvvm_f2bf16_rz", "cvt.rz.bf16.f32"),
    ("nvvm_f2bf16_rn_relu", "cvt.rn.relu.bf16.f32"),
    ("nvvm_f2bf16_rz_relu", "cvt.rz.relu.bf16.f32"),
    ("nvvm_ff2bf16x2_rn", "cvt.rn.bf16x2.f32"),
    ("nvvm_ff2bf16x2_rz", "cvt.rz.bf16x2.f32"),
    ("nvvm_ff2bf16x2_rn_relu", "cvt.rn.relu.bf16x2.f32"),
    ("nvvm_ff2bf16x2_rz_relu", "cvt.rz.relu.bf16x2.f32"),
];

impl Operation {
    pub fn named(name: &str) -> &'static Self {
        OPERATIONS
            .iter()
            .find(|operation| operation.name == name)
            .unwrap_or_else(|| panic!("no {name}"))
    }

    pub fn has(&self, modifier: &str) -> bool {
        self.name.split('_').any(|word| word == modifier)
    }

    pub fn arity(&self) -> usize {
        match self.stem {
            "fma_rn" => 3,
            "fmin" | "fmax" | "add_rn" | "mul_rn" | "div_rn" => 2,
            _ => 1,
        }
    }

    /// As PTX spells it, or would if it had it.
    pub fn instruction(&self) -> String {
        let ty = ["bf16", "f16", "f32", "f64"][self.format as usize];
        let opcode = match self.stem {
            "ceil" => "cvt.rpi".into(),
            "floor" => "cvt.rmi".into(),
            "trunc" => "cvt.rzi".into(),
            "round" => "cvt.rni".into(),
            "fabs" | "fmin" | "fmax" => self.stem[1..].into(),
            stem => stem.replace('_', "."),
        };
        let spellings = [
            ("ftz", ".ftz"),
            ("nan", ".NaN"),
            ("xorsign", ".xorsign.abs"),
            ("relu", ".relu"),
            ("sat", ".sat"),
        ];
        let modifiers: String = spellings
            .iter()
            .filter(|each| self.has(each.0))
            .map(|each| each.1)
            .collect();
        let source = if opcode.starts_with("cvt") {
            format!(".{ty}")
        } else {
            String::new()
        };
        format!(
            "{opcode}{modifiers}.{ty}{}{source}",
            if self.lanes == 2 { "x2" } else { "" }
        )
    }

    /// Whether this GPU has the instruction.
    pub fn is_native(&self, sm: u32) -> bool {
        let is_extremum = matches!(self.stem, "fmin" | "fmax");
        match self.format {
            Format::Bf16 if self.has("ftz") || self.has("sat") => false,
            _ if self.has("xorsign") => sm >= 86,
            _ if self.has("nan") || self.has("relu") => sm >= 80,
            Format::Bf16 => sm >= 80,
            Format::F16 => sm >= if is_extremum { 80 } else { 53 },
            Format::F32 | Format::F64 => true,
        }
    }
}
