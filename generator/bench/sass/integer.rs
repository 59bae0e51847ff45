//! Integer and logic instructions.

use std::cmp::Ordering;

use super::lane::Step;
use super::operand::{Kind, Operand, TRUE};

/// Operands of the form: a result, carries out, inputs, carries in.
struct Carried<'a> {
    to: &'a Operand,
    carries_out: &'a [Operand],
    inputs: &'a [Operand],
    carry_in: u128,
}

impl<'a> Step<'a> {
    pub fn integer(&mut self, opcode: &str) -> Option<()> {
        let (to, rest) = self.instruction.operands.split_first()?;
        let result = match (opcode, rest) {
            ("IADD3" | "IADD" | "IMAD" | "LEA", _) => return self.sum(opcode),
            ("ISETP", [other, a, b, with, low @ ..])
                if low.len() == usize::from(self.has("EX")) =>
            {
                let order = self.number(a)?.cmp(&self.number(b)?);
                // The high words of a 64-bit comparison decide it unless they are equal.
                let outcome = match low.first() {
                    Some(low) if order.is_eq() => self.holds(low)?,
                    _ => compare(self.instruction.modifiers.first()?, Some(order))?,
                };
                return self.set_outcomes([to, other], [outcome, !outcome], with);
            }
            ("PLOP3", [other, a, b, c, table, other_table]) => {
                let inputs = [self.holds(a)?, self.holds(b)?, self.holds(c)?].map(u32::from);
                self.set_predicate(other, look_up(self.word(other_table)?, inputs) & 1 == 1)?;
                return self.set_predicate(to, look_up(self.word(table)?, inputs) & 1 == 1);
            }
            ("LOP3", [result @ .., a, b, c, table, with]) => {
                let word = look_up(
                    self.word(table)?,
                    [self.word(a)?, self.word(b)?, self.word(c)?],
                );
                if to.is_predicate() {
                    self.set_predicate(to, word != 0 || self.holds(with)?)?;
                }
                return self.set(result.first().unwrap_or(to), word);
            }
            ("SEL", [a, b, choice]) => {
                let chosen = if self.holds(choice)? { a } else { b };
                if self.has("64") {
                    return self.set_words(to, self.bits(chosen, 2)?.into(), 2);
                }
                self.word(chosen)?
            }
            // From sm_100 it takes 64 bits, and has two predicates on each side. Only its plain use is known.
            ("IMNMX", [other, result, a, b, least, last])
                if [to, other, last]
                    .iter()
                    .all(|each| each.kind == Kind::Predicate(TRUE))
                    && last.inverted =>
            {
                let (a, b) = (self.number(a)?, self.number(b)?);
                let chosen = if self.holds(least)? {
                    a.min(b)
                } else {
                    a.max(b)
                };
                return self.set_words(result, chosen as u128, 2);
            }
            ("VIADD", [a, b]) => self.word(a)?.wrapping_add(self.word(b)?),
            ("IMNMX" | "VIMNMX", [a, b, least]) => self.extreme(self.word(a)?, b, least)?,
            ("VIMNMX3", [a, b, c, least]) => {
                self.extreme(self.extreme(self.word(a)?, b, least)?, c, least)?
            }
            ("VIADDMNMX", [a, b, c, least]) => {
                self.extreme(self.word(a)?.wrapping_add(self.word(b)?), c, least)?
            }
            ("VABSDIFF", [a, b, c]) => {
                (self.value(a)?.abs_diff(self.value(b)?) as u32).wrapping_add(self.word(c)?)
            }
            ("IABS", [a]) => (self.word(a)? as i32).unsigned_abs(),
            ("POPC", [a]) => self.word(a)?.count_ones(),
            ("BREV", [a]) => self.word(a)?.reverse_bits(),
            ("FLO", [a]) => {
                let value = self.value(a)?;
                let top = (if value < 0 { !value } else { value }).checked_ilog2();
                top.map_or(u32::MAX, |top| if self.has("SH") { 31 - top } else { top })
            }
            ("SGXT", [a, width]) => {
                let spare = 32 - self.count(width, 32)?;
                (self.extend((u64::from(self.word(a)?) << spare) as u32) >> spare) as u32
            }
            ("BMSK", [start, width]) => {
                (((1u64 << self.count(width, 32)?) - 1) << self.count(start, 32)?) as u32
            }
            ("SHF", [low, count, high]) => self.funnel_shift(low, count, high)?,
            ("PRMT", [low, selector, high]) => permute(self.pair(low, high)?, self.word(selector)?),
            _ => return None,
        };
        self.set(to, result)
    }

    pub fn set_outcomes(
        &mut self,
        to: [&Operand; 2],
        outcomes: [bool; 2],
        with: &Operand,
    ) -> Option<()> {
        let [first, second] = outcomes.map(|outcome| self.combine(outcome, with));
        self.set_predicate(to[1], second?)?;
        self.set_predicate(to[0], first?)
    }

    fn extend(&self, word: u32) -> i64 {
        if self.has("U32") {
            word.into()
        } else {
            (word as i32).into()
        }
    }

    fn value(&self, operand: &Operand) -> Option<i64> {
        self.word(operand)
            .filter(|_| !self.has("U64") && !self.has("S64"))
            .map(|word| self.extend(word))
    }

    /// A number of 32 bits or of 64, as the instruction says.
    fn number(&self, operand: &Operand) -> Option<i128> {
        match (self.has("U64"), self.has("S64")) {
            (true, _) => self.bits(operand, 2).map(i128::from),
            (_, true) => self.bits(operand, 2).map(|bits| (bits as i64).into()),
            _ => self.value(operand).map(i128::from),
        }
    }

    fn pair(&self, low: &Operand, high: &Operand) -> Option<u64> {
        Some(self.bits(high, 1)? << 32 | self.bits(low, 1)?)
    }

    /// A count of bits, which wraps or else is clamped.
    fn count(&self, operand: &Operand, limit: u32) -> Option<u32> {
        self.word(operand).map(|count| {
            if self.has("W") {
                count % limit
            } else {
                count.min(limit)
            }
        })
    }

    fn extreme(&self, a: u32, b: &Operand, least: &Operand) -> Option<u32> {
        let a = self.extend(a);
        let b = self.value(b)?;
        let chosen = if self.holds(least)? {
            a.min(b)
        } else {
            a.max(b)
        };
        Some(if self.has("RELU") {
            chosen.max(0)
        } else {
            chosen
        } as u32)
    }

    fn funnel_shift(&self, low: &Operand, count: &Operand, high: &Operand) -> Option<u32> {
        let count = self.count(
            count,
            if self.has("U64") || self.has("S64") {
                64
            } else {
                32
            },
        )?;
        let pair = self.pair(low, high)?;
        let value = if self.has("S32") || self.has("S64") {
            i128::from(pair as i64)
        } else {
            pair.into()
        };
        let shifted = if self.has("L") {
            value << count
        } else {
            value >> count
        };
        Some((shifted >> if self.has("HI") { 32 } else { 0 }) as u32)
    }

    fn carried(&self) -> Option<Carried<'a>> {
        let (to, rest) = self.instruction.operands.split_first()?;
        let (carries_out, rest) =
            rest.split_at(rest.iter().position(|operand| !operand.is_predicate())?);
        let (inputs, carries_in) = rest.split_at(
            rest.iter()
                .position(Operand::is_predicate)
                .unwrap_or(rest.len()),
        );
        let carry_in = carries_in
            .iter()
            .map(|carry| self.holds(carry).map(u128::from))
            .sum::<Option<_>>()?;
        Some(Carried {
            to,
            carries_out,
            inputs,
            carry_in,
        })
    }

    /// The instructions that add, and so can carry.
    fn sum(&mut self, opcode: &str) -> Option<()> {
        let Carried {
            to,
            carries_out,
            inputs,
            carry_in,
        } = self.carried()?;
        let words = if opcode == "IMAD" && self.has("HI") || self.has("WIDE") || self.has("64") {
            2
        } else {
            1
        };
        let mask = u64::MAX >> (64 - 32 * words);
        // Negation is inversion plus one, and that one carries too.
        let signed = |operand: &Operand, bits: u64| {
            let flip = if operand.negated || operand.inverted {
                mask
            } else {
                0
            };
            u128::from(bits & mask ^ flip) + u128::from(operand.negated)
        };
        let term = |operand: &Operand| Some(signed(operand, self.bits(operand, words)?));
        let terms = match (opcode, inputs) {
            ("IMAD", [a, b, c]) => {
                u128::from(self.value(a)?.wrapping_mul(self.value(b)?) as u64 & mask) + term(c)?
            }
            ("LEA", [low, b, high @ .., count]) => {
                let value = match high {
                    [high] => self.pair(low, high)?,
                    _ => self.bits(low, 1)? as i32 as u64,
                };
                signed(
                    low,
                    value << (self.word(count)? % 32) >> if self.has("HI") { 32 } else { 0 },
                ) + term(b)?
            }
            ("IADD3" | "IADD", _) => inputs.iter().map(term).sum::<Option<_>>()?,
            _ => return None,
        };
        let total = terms + carry_in;
        for (carry, least) in carries_out.iter().zip(1..) {
            self.set_predicate(carry, total >> (32 * words) >= least)?;
        }
        if words == 2 && self.has("HI") {
            self.set(to, (total >> 32) as u32)
        } else {
            self.set_words(to, total, words)
        }
    }
}

/// A comparison by its name. `None` for `order` is unordered, which the names ending in U accept.
pub fn compare(name: &str, order: Option<Ordering>) -> Option<bool> {
    let test = match name.strip_suffix('U').unwrap_or(name) {
        "NUM" => return Some(order.is_some()),
        "NAN" => return Some(order.is_none()),
        "EQ" => Ordering::is_eq,
        "NE" => Ordering::is_ne,
        "LT" => Ordering::is_lt,
        "LE" => Ordering::is_le,
        "GT" => Ordering::is_gt,
        "GE" => Ordering::is_ge,
        _ => return None,
    };
    Some(order.map_or(name.ends_with('U'), test))
}

/// Applies a truth table of three inputs to every bit.
fn look_up(table: u32, [a, b, c]: [u32; 3]) -> u32 {
    let pick = |word: u32, set: u32| if set != 0 { word } else { !word };
    let rows = (0..8).filter(|row| table >> row & 1 == 1);
    rows.fold(0, |result, row| {
        result | pick(a, row & 4) & pick(b, row & 2) & pick(c, row & 1)
    })
}

/// Each nibble of the selector picks a byte, or with its top bit that byte's sign.
fn permute(bytes: u64, selector: u32) -> u32 {
    u32::from_le_bytes([0, 4, 8, 12].map(|shift| {
        let nibble = selector >> shift;
        let byte = bytes.to_le_bytes()[nibble as usize & 7];
        if nibble & 8 == 0 {
            byte
        } else {
            (byte as i8 >> 7) as u8
        }
    }))
}
