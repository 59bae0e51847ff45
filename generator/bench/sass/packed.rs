//! Integer instructions on the bytes or halves of a word.

use super::lane::Step;
use super::operand::Operand;
use crate::base::types::Scalar;

impl Step<'_> {
    pub fn packed(&mut self, opcode: &str) -> Option<()> {
        let (to, rest) = self.instruction.operands.split_first()?;
        let scalar = self.types().next().unwrap_or(if self.has("16x2") {
            Scalar::U16
        } else {
            Scalar::S8
        });
        let lanes = |operand| self.lanes(operand, scalar);
        let add = |a, b| {
            Some(zip(lanes(a)?, lanes(b)?, |a, b| {
                scalar.integer_value((a + b) as u64)
            }))
        };
        let extreme = |a: Vec<i128>, b, least| {
            let floor = if self.has("RELU") { 0 } else { i128::MIN };
            let choose = if self.holds(least)? {
                i128::min
            } else {
                i128::max
            };
            Some(zip(a, lanes(b)?, |a, b| choose(a, b).max(floor)))
        };
        let saturate = |operand| {
            let value = self
                .types()
                .nth(1)?
                .integer_value(self.word(operand)?.into());
            Some(value.clamp(scalar.least(), scalar.greatest()))
        };
        let accumulate = |terms: Vec<i128>, onto| {
            Some(
                self.word(onto)?
                    .wrapping_add(terms.iter().sum::<i128>() as u32),
            )
        };
        let join = |values: Vec<i128>| {
            values.iter().rfold(0, |word, &value| {
                word << scalar.bits() | value as u64 & scalar.mask()
            }) as u32
        };
        let word = match (opcode, rest) {
            ("VIADD", [a, b]) => join(add(a, b)?),
            ("VIMNMX", [a, b, least]) => join(extreme(lanes(a)?, b, least)?),
            ("VIMNMX3", [a, b, c, least]) => {
                join(extreme(extreme(lanes(a)?, b, least)?, c, least)?)
            }
            ("VIADDMNMX", [a, b, c, least]) => join(extreme(add(a, b)?, c, least)?),
            ("VABSDIFF4", [a, b, onto]) => {
                let differences = zip(lanes(a)?, lanes(b)?, |a, b| (a - b).abs());
                if self.has("ACC") {
                    accumulate(differences, onto)?
                } else {
                    join(differences)
                }
            }
            ("IDP", [a, b, onto]) => {
                let bytes = self
                    .lanes(b, self.types().nth(1)?)?
                    .split_off(if self.has("HI") { 2 } else { 0 });
                accumulate(zip(lanes(a)?, bytes, |a, b| a * b), onto)?
            }
            ("I2I", [a]) if self.has("SAT") => saturate(a)? as u32,
            ("I2IP", [high, low, rest]) if self.has("SAT") => {
                join([vec![saturate(low)?, saturate(high)?], lanes(rest)?].concat())
            }
            _ => return None,
        };
        self.set(to, word)
    }

    fn lanes(&self, operand: &Operand, scalar: Scalar) -> Option<Vec<i128>> {
        let word = u64::from(
            self.word(operand)
                .filter(|_| !operand.negated && scalar.bits() < 32)?,
        );
        Some(
            (0..32)
                .step_by(scalar.bits() as usize)
                .map(|shift| scalar.integer_value(word >> shift))
                .collect(),
        )
    }
}

fn zip(a: Vec<i128>, b: Vec<i128>, operation: impl Fn(i128, i128) -> i128) -> Vec<i128> {
    a.into_iter().zip(b).map(|(a, b)| operation(a, b)).collect()
}
