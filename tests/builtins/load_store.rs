//! The vload and vstore families: the values that they move, and exactly which bytes they touch.

use std::fmt::Write;
use std::ops::Range;

use clcgen::base::types::{Scalar, Space, Type};
use clcgen::expand::Overload;
use clcgen::harness::values::sampler;
use fastrand::Rng;
use regex::Regex;
use rustc_apfloat::Float;

use crate::builtins::convert::sources;
use crate::support::exact::{
    NEAREST, check_rows, first_scalar, is_same, rounded, rounding_of, sum, value,
};
use crate::support::{Compiler, Functions, PROGRAM, launch, tuned};

const OFFSET: usize = 2;

/// An overload, as the specification describes it.
struct Access {
    overload: &'static Overload,
    stores: bool,
    aligned: bool,
    /// The value loaded or stored.
    data: Type,
    /// What memory holds.
    element: Scalar,
    space: Space,
}

impl Access {
    fn all() -> Vec<Self> {
        let describe = |overload: &'static Overload| {
            let stores = overload.name.starts_with("vstore");
            let pointer = overload
                .params
                .last()?
                .as_pointer()
                .filter(|_| stores || overload.name.starts_with("vload"))?;
            let data = if stores {
                &overload.params[0]
            } else {
                &overload.result
            }
            .clone();
            let aligned = overload.name.contains("a_half");
            Some(Self {
                overload,
                stores,
                aligned,
                data,
                element: pointer.to.element()?,
                space: pointer.space,
            })
        };
        let all: Vec<_> = PROGRAM
            .catalog
            .overloads
            .iter()
            .filter_map(describe)
            .collect();
        assert_eq!(all.len(), 759);
        all
    }

    fn lanes(&self) -> usize {
        self.data.lanes().into()
    }

    /// The bytes from one offset to the next.
    fn stride(&self) -> usize {
        self.element.bytes()
            * if self.aligned {
                self.lanes().next_power_of_two()
            } else {
                self.lanes()
            }
    }

    /// A kernel's own arrays are aligned only as their elements are.
    fn alignment(&self) -> usize {
        if self.aligned && self.space == Space::Global {
            self.stride()
        } else {
            self.element.bytes()
        }
    }

    /// The bytes of its lanes at `OFFSET`, from a pointer at `start`.
    fn bytes(&self, start: usize) -> Range<usize> {
        let first = start + OFFSET * self.stride();
        first..first + self.lanes() * self.element.bytes()
    }

    fn pointer(&self) -> String {
        format!("{} {} *", self.space.name(), self.element.c_name())
    }

    /// A statement that moves the variable `data` to or from memory at `p`.
    fn statement(&self, data: &str) -> String {
        match self.stores {
            true => format!("{}({data}, {OFFSET}, p);", self.overload.name),
            false => format!("{data} = {}({OFFSET}, p);", self.overload.name),
        }
    }
}

fn words(scalar: Scalar, bytes: &[u8]) -> Vec<u64> {
    bytes
        .chunks(scalar.bytes())
        .map(|bytes| {
            bytes
                .iter()
                .rfold(0, |word, &byte| word << 8 | u64::from(byte))
        })
        .collect()
}

fn random_bytes(scalar: Scalar, count: usize, random: &mut Rng) -> Vec<u8> {
    let sample = sampler(scalar);
    (0..count)
        .flat_map(|_| {
            sample(random)
                .to_le_bytes()
                .into_iter()
                .take(scalar.bytes())
        })
        .collect()
}

/// Private and local memory start as a copy of the buffer, and are copied back to it.
#[test]
#[ignore = "scripts/test-matrix runs it"]
fn every_form_moves_its_lanes_and_changes_nothing_else() {
    let accesses = Access::all();
    let mut source = String::new();
    let mut random = Rng::with_seed(5);
    for (at, access) in accesses.iter().enumerate() {
        let data = access.data.c_name();
        let pointer = access.pointer();
        let start = access.alignment();
        let call = |memory| {
            format!(
                "{pointer}p = ({pointer}){memory} + {start} / sizeof *p; {}",
                access.statement("*data")
            )
        };
        let (space, body) = match access.space {
            Space::Global | Space::Constant => (access.space, call("memory")),
            space => {
                let own = format!(
                    "{} {} own[80]; __builtin_memcpy(own, memory, sizeof own);",
                    space.name(),
                    access.element.c_name()
                );
                (
                    Space::Global,
                    format!(
                        "{own} {} __builtin_memcpy(memory, own, sizeof own);",
                        call("own")
                    ),
                )
            }
        };
        writeln!(
            source,
            "kernel void access{at}({} char *memory, global {data} *data) {{ {body} }}",
            space.name()
        )
        .unwrap();
    }
    let module = Compiler::new(tuned(90)).load(&source).unwrap();
    for (at, access) in accesses
        .iter()
        .enumerate()
        .cycle()
        .take(20 * accesses.len())
    {
        let name = access.overload.describe();
        let lane = access.data.element().unwrap();
        let element = access.element;
        let before = random_bytes(element, 80, &mut random);
        let mut data = random_bytes(lane, 16, &mut random);
        let mut memory = before.clone();
        let touched = access.bytes(access.alignment());
        launch(
            &module,
            &format!("access{at}"),
            [1; 3],
            [1; 3],
            &mut [&mut memory[..], &mut data[..]],
        )
        .unwrap();
        let round = rounding_of(&access.overload.name).unwrap_or(NEAREST);
        for (held, given) in words(element, &memory[touched.clone()])
            .into_iter()
            .zip(words(lane, &data))
        {
            let agrees = match access.stores {
                _ if lane == element => held == given,
                true => is_same(element, held, rounded(element, value(lane, given), round)),
                false => is_same(lane, given, rounded(lane, value(element, held), round)),
            };
            assert!(
                agrees,
                "{name}: memory has {held:#x}, and the lane {given:#x}"
            );
        }
        if access.stores {
            memory[touched.clone()].copy_from_slice(&before[touched]);
        }
        assert_eq!(memory, before, "{name} wrote outside its lanes");
    }
}

/// A run cannot show that a load takes in its neighbours, or that it is as wide as it could be, so this reads the PTX.
#[test]
fn the_ptx_touches_only_its_own_bytes_at_its_own_alignment() {
    let accesses = Access::all();
    let mut source = String::new();
    for (at, access) in accesses.iter().enumerate() {
        let statement = access.statement("data");
        let pointer = access.pointer();
        let data = access.data.c_name();
        writeln!(
            source,
            "{data} access{at}({pointer}p, {data} data) {{ {statement} return data; }}"
        )
        .unwrap();
    }
    let ptx = Compiler::new(tuned(90)).ptx(&source).unwrap();
    let instruction =
        Regex::new(r"\b(ld|st)(\.global|\.shared|\.const)?(?:\.v(\d))?\.[bfsu](\d+)\s[^;]*\[%rd\d+(?:\+(\d+))?\]")
            .unwrap();
    for (at, access) in accesses.iter().enumerate() {
        let name = access.overload.describe();
        let body = ptx
            .split_once(&format!(" access{at}("))
            .unwrap()
            .1
            .split_once("ret;")
            .unwrap()
            .0;
        let space = match access.space {
            Space::Private => "",
            Space::Global => ".global",
            Space::Local => ".shared",
            Space::Constant => ".const",
        };
        let mut touched = Vec::new();
        let mut count = 0;
        for found in instruction.captures_iter(body) {
            let number = |group, otherwise| {
                found
                    .get(group)
                    .map_or(otherwise, |text| text.as_str().parse().unwrap())
            };
            let (size, start): (usize, usize) = (number(3, 1) * number(4, 0) / 8, number(5, 0));
            assert_eq!(
                (
                    &found[1] == "st",
                    found.get(2).map_or("", |text| text.as_str())
                ),
                (access.stores, space),
                "{name}"
            );
            assert!(
                size <= access.alignment() && start.is_multiple_of(size),
                "{name} is misaligned: {}",
                &found[0]
            );
            touched.extend(start..start + size);
            count += 1;
        }
        touched.sort_unstable();
        let mut own = access.bytes(0);
        if access.aligned && !access.stores && access.space == Space::Global {
            // The fourth slot belongs to an aligned vector of three.
            own.end = own.start + touched.len().clamp(own.len(), access.stride());
            assert_eq!(
                count,
                access.stride().div_ceil(16),
                "{name} does not load wide"
            );
        }
        assert_eq!(touched, own.collect::<Vec<_>>(), "{name}");
    }
}

fn is_global(overload: &Overload) -> bool {
    overload
        .params
        .last()
        .and_then(Type::as_pointer)
        .is_some_and(|pointer| pointer.space == Space::Global)
}

#[test]
fn every_half_loads_exactly() {
    let functions = Functions::load(&Compiler::new(tuned(90)), &["vload_half"], is_global);
    let rows: Vec<_> = sources(Scalar::F16)
        .into_iter()
        .flat_map(|half| [0, half])
        .collect();
    check_rows(
        &functions.iter().next().unwrap(),
        &rows,
        |arguments, result| {
            is_same(
                Scalar::F32,
                result[0],
                rounded(Scalar::F32, value(Scalar::F16, arguments[1][0]), NEAREST),
            )
        },
    );
}

/// The neighbours of a tie are what rounding twice gets wrong.
#[test]
fn stores_round_once_around_every_half_and_every_tie() {
    let functions = Functions::load(
        &Compiler::new(tuned(90)),
        &["vstore_half", "vstore_half_rt*"],
        is_global,
    );
    assert_eq!(functions.iter().count(), 10);
    for from in [Scalar::F32, Scalar::F64] {
        let mut inputs = sources(from);
        for half in (0..0x7C00).chain(0x8000..0xFC00) {
            let [low, high] = [half, half + 1].map(|bits| value(Scalar::F16, bits));
            for bits in [low, sum([low, high]).scalbn(-1)].map(|x| rounded(from, x, NEAREST)) {
                inputs.extend([bits.saturating_sub(1), bits, bits + 1]);
            }
        }
        let rows: Vec<_> = inputs
            .into_iter()
            .flat_map(|bits| [bits, 0, 0x5555])
            .collect();
        for function in functions
            .iter()
            .filter(|function| first_scalar(function.overload) == from)
        {
            let round = rounding_of(&function.overload.name).unwrap_or(NEAREST);
            check_rows(&function, &rows, |arguments, result| {
                is_same(
                    Scalar::F16,
                    result[0],
                    rounded(Scalar::F16, value(from, arguments[0][0]), round),
                )
            });
        }
    }
}
