//! What each integer builtin means, in arithmetic that is wide enough never to overflow.

/// An integer type of OpenCL C.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Int {
    pub signed: bool,
    pub bits: u32,
}

impl Int {
    pub fn min(self) -> i128 {
        if self.signed {
            -(1 << (self.bits - 1))
        } else {
            0
        }
    }

    pub fn max(self) -> i128 {
        self.min() + (1 << self.bits) - 1
    }

    /// The value of this type that has the low bits of `x`.
    pub fn wrap(self, x: i128) -> i128 {
        ((x - self.min()) & ((1 << self.bits) - 1)) + self.min()
    }

    fn saturate(self, x: i128) -> i128 {
        x.clamp(self.min(), self.max())
    }
}

fn bit(x: i128, at: i128) -> i128 {
    x >> at & 1
}

/// The number whose bit `i` is `bit_at(i)`.
fn from_bits(count: i128, bit_at: impl Fn(i128) -> i128) -> i128 {
    (0..count).map(|at| bit_at(at) << at).sum()
}

/// Only a product of two large `ulong`s overflows an `i128`.
fn mul_hi(ty: Int, x: i128, y: i128) -> i128 {
    x.checked_mul(y).map_or_else(
        || ((x as u128 * y as u128) >> ty.bits) as i128,
        |product| product >> ty.bits,
    )
}

/// One lane's result, before it wraps into the result's type. `ty` is the type of the first argument.
pub fn lane(name: &str, ty: Int, arguments: &[i128]) -> i128 {
    let bits = i128::from(ty.bits);
    match (name, arguments) {
        ("abs", &[x]) => x.abs(),
        ("abs_diff", &[x, y]) => (x - y).abs(),
        ("add_sat", &[x, y]) => ty.saturate(x + y),
        ("sub_sat", &[x, y]) => ty.saturate(x - y),
        ("mad_sat", &[x, y, z]) => ty.saturate(x.saturating_mul(y).saturating_add(z)),
        ("hadd", &[x, y]) => (x + y).div_euclid(2),
        ("rhadd", &[x, y]) => (x + y + 1).div_euclid(2),
        ("min", &[x, y]) => x.min(y),
        ("max", &[x, y]) => x.max(y),
        ("clamp", &[x, low, high]) => x.clamp(low, high),
        ("clz", &[x]) => (0..bits).rev().take_while(|&at| bit(x, at) == 0).count() as i128,
        ("ctz", &[x]) => (0..bits).take_while(|&at| bit(x, at) == 0).count() as i128,
        ("popcount", &[x]) => (0..bits).map(|at| bit(x, at)).sum(),
        ("mul_hi", &[x, y]) => mul_hi(ty, x, y),
        ("mad_hi", &[x, y, z]) => mul_hi(ty, x, y) + z,
        ("mul24", &[x, y]) => x * y,
        ("mad24", &[x, y, z]) => x * y + z,
        ("rotate", &[x, n]) => from_bits(bits, |at| bit(x, i128::from((at - n) as u8) % bits)),
        ("upsample", &[high, low]) => high * (1 << bits) + low,
        ("bit_reverse", &[x]) => from_bits(bits, |at| bit(x, bits - 1 - at)),
        ("bitfield_insert", &[base, insert, offset, count]) => from_bits(bits, |at| {
            if (offset..offset + count).contains(&at) {
                bit(insert, at - offset)
            } else {
                bit(base, at)
            }
        }),
        ("bitfield_extract_unsigned", &[base, offset, count]) => {
            from_bits(count, |at| bit(base, offset + at))
        }
        ("bitfield_extract_signed", &[_, _, 0]) => 0,
        ("bitfield_extract_signed", &[base, offset, count]) => {
            from_bits(bits, |at| bit(base, offset + at.min(count - 1)))
        }
        _ => panic!("no reference for {name} of {} arguments", arguments.len()),
    }
}

/// A dot product of four bytes, plus an accumulator that saturates.
pub fn dot(result: Int, a: [i128; 4], b: [i128; 4], sum: i128) -> i128 {
    result.saturate(a.iter().zip(b).map(|(a, b)| a * b).sum::<i128>() + sum)
}
