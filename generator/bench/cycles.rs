//! An estimate of a call's time on sm_90, from the load that its instructions put on each pipe.
//!
//! It leaves out memory and latency. A warp's scheduler issues one instruction a cycle, and a pipe takes one less often.
//! The norm and a double's issue are fitted to the timings in `tests/performance/recorded/h100.tsv`.

use serde::{Deserialize, Serialize};

/// The pipes overlap imperfectly, so their loads are joined by this norm, and not by their maximum.
const NORM: f64 = 4.0;

struct Pipe {
    name: &'static str,
    /// Those for which an instruction holds it, and for which it holds the scheduler.
    cycles: f64,
    issue: f64,
    opcodes: &'static [&'static str],
}

const PIPES: [Pipe; 4] = [
    Pipe {
        name: "alu",
        cycles: 2.0,
        issue: 1.0,
        opcodes: &[
            "F2FP",
            "FMNMX",
            "FSEL",
            "FSETP",
            "I2FP",
            "I2IP",
            "IABS",
            "IADD3",
            "ISETP",
            "LEA",
            "LOP3",
            "MOV",
            "PLOP3",
            "PRMT",
            "R2P",
            "SEL",
            "SGXT",
            "SHF",
            "VABSDIFF",
            "VABSDIFF4",
            "VIADDMNMX",
            "VIMNMX",
        ],
    },
    Pipe {
        name: "multiply",
        cycles: 2.0,
        issue: 1.0,
        opcodes: &["HFMA2", "IDP", "IMAD", "VIADD"],
    },
    Pipe {
        name: "double",
        cycles: 2.0,
        issue: 1.5,
        opcodes: &["DADD", "DFMA", "DMUL", "DSETP"],
    },
    Pipe {
        name: "special",
        cycles: 8.0,
        issue: 1.0,
        opcodes: &[
            "BREV", "F2F", "F2I", "FCHK", "FLO", "FRND", "I2F", "MUFU", "POPC",
        ],
    },
];

#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Estimate {
    pub cycles: f64,
    /// The pipe with the greatest load, or `issue` where the scheduler is busier than any.
    pub busiest: String,
}

/// From each instruction's text, and how often a call issues it.
pub fn estimate<'a>(issued: impl Iterator<Item = (&'a str, f64)>) -> Estimate {
    let mut issue = 0.0;
    let mut loads = [0.0; PIPES.len()];
    for (text, times) in issued {
        let mnemonic = text
            .split_whitespace()
            .find(|word| !word.starts_with('@'))
            .unwrap_or_default();
        let mut parts = mnemonic.split('.');
        let opcode = parts.next().unwrap_or_default();
        let gives_high_word = opcode == "IMAD" && parts.any(|part| part == "WIDE" || part == "HI");
        let pipe = PIPES.iter().position(|pipe| pipe.opcodes.contains(&opcode));
        issue += times * pipe.map_or(1.0, |at| PIPES[at].issue);
        if let Some(at) = pipe {
            loads[at] += times * PIPES[at].cycles * if gives_high_word { 2.0 } else { 1.0 };
        }
    }
    let named = || {
        PIPES
            .iter()
            .map(|pipe| pipe.name)
            .zip(loads)
            .chain([("issue", issue)])
    };
    let busiest = named()
        .max_by(|a, b| a.1.total_cmp(&b.1))
        .map_or("issue", |(name, _)| name);
    Estimate {
        cycles: named()
            .map(|(_, load)| load.powf(NORM))
            .sum::<f64>()
            .powf(NORM.recip()),
        busiest: busiest.into(),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_busiest_pipe_all_but_decides() {
        let found =
            estimate([("@!P0 MUFU.RCP R0, R1", 2.0), ("FFMA R0, R1, R2, R3", 3.0)].into_iter());
        assert_eq!(found.busiest, "special");
        assert!((16.0..16.05).contains(&found.cycles));
        let wide = estimate([("IMAD.WIDE.U32 R0, R2, R3, RZ", 1.0)].into_iter());
        assert!(wide.busiest == "multiply" && (4.0..4.01).contains(&wide.cycles));
    }
}
