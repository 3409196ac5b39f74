//! Scalar loops that count up to a limit. Their passes are known beforehand, so they need no test.

use super::scalar::{Code, Instruction, Register, get, set};

pub(super) struct Counted {
    counter: Register,
    limit: Register,
    step: Register,
    wide: bool,
    /// Whether the body reads the counter, and so must do the counting too.
    counts: bool,
    body: Vec<Instruction>,
}

impl Counted {
    pub fn find(instructions: &[Instruction]) -> Option<Self> {
        let (&Instruction { code, operands: [counter, limit, _], result: flag }, body) = instructions.split_first()?;
        let add = match code {
            Code::TestLessI32 => Code::AddI32,
            Code::TestLessI64 => Code::AddI64,
            _ => return None,
        };
        let writes = |register| body.iter().filter(|it| it.result == register).count();
        let reads = |register| body.iter().filter(|it| it.operands.contains(&register)).count();
        let at = body.iter().position(|it| it.result == counter && it.code == add)?;
        let step = match body[at].operands {
            [step, other, _] | [other, step, _] if other == counter => step,
            _ => return None,
        };
        (writes(counter) == 1 && writes(limit) + writes(step) + reads(flag) == 0).then(|| {
            let (counts, mut body) = (reads(counter) > 1, body.to_vec());
            if !counts {
                body.remove(at);
            }
            Self { counter, limit, step, wide: add == Code::AddI64, counts, body }
        })
    }

    /// What to run, and how often, up to `most` times. `None` if the counter does not rise, or would wrap.
    pub fn start(&self, registers: &mut [u64; 256], most: u64) -> Option<(&[Instruction], u64)> {
        let read =
            |it| if self.wide { get::<i64>(registers, it).into() } else { i128::from(get::<i32>(registers, it)) };
        let [counter, limit, step] = [self.counter, self.limit, self.step].map(read);
        let passes = (step > 0).then(|| ((limit - counter + step - 1) / step).clamp(0, most.into()))?;
        let end = i64::try_from(counter + passes * step).ok().filter(|&end| self.wide || end <= i32::MAX.into())?;
        if !self.counts && self.wide {
            set(registers, self.counter, end);
        } else if !self.counts {
            set(registers, self.counter, end as i32);
        }
        Some((&self.body, passes as u64))
    }
}
