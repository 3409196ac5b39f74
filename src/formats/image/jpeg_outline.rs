//! What a JPEG's markers say before any pixel is decoded: its kind, and whether it reaches its end.

use crate::error::Result;
use crate::{bail, ensure};

pub const END_OF_IMAGE: [u8; 2] = [0xff, 0xd9];
const START_OF_SCAN: u8 = 0xda;

#[derive(Default)]
pub struct Outline {
    pub is_arithmetic: bool,
    pub is_progressive: bool,
    pub has_end: bool,
    /// Each component's id, and a bit for each coefficient whose last bit no scan has given yet.
    unfinished: Vec<(u8, u64)>,
}

impl Outline {
    /// Refuses the kinds that the decoder lacks. Damage is left for it to report.
    pub fn read(mut rest: &[u8]) -> Result<Self> {
        let mut outline = Self::default();
        // This passes over stray bytes, and over a scan's data, in which 0xff precedes only 0 or a restart.
        while let Some(at) = rest.windows(2).position(|pair| matches!(pair, [0xff, 0xc0..=0xcf | 0xd9..=0xfe])) {
            if rest[at..].starts_with(&END_OF_IMAGE) {
                outline.has_end = true;
                break;
            }
            let [_, marker, high, low, ref after @ ..] = rest[at..] else { break };
            let len = usize::from(u16::from_be_bytes([high, low])).saturating_sub(2);
            let Some((segment, after)) = after.split_at_checked(len) else { break };
            match marker {
                0xc0..=0xc3 | 0xc9..=0xcb => outline.add_frame(marker, segment)?,
                0xc5..=0xc7 | 0xcd..=0xcf => bail!(Execution, "unsupported JPEG: it is hierarchical"),
                START_OF_SCAN => outline.add_scan(segment),
                _ => {}
            }
            rest = after;
        }
        Ok(outline)
    }

    pub fn has_all_scans(&self) -> bool {
        self.unfinished.iter().all(|&(_, coefficients)| coefficients == 0)
    }

    fn add_frame(&mut self, marker: u8, segment: &[u8]) -> Result<()> {
        let [precision, _, _, _, _, _, ref components @ ..] = *segment else { return Ok(()) };
        ensure!(precision == 8, Execution, "unsupported JPEG: its samples have {precision} bits, not 8");
        ensure!(
            components.chunks_exact(3).all(|component| component[1] >> 4 != 3),
            Execution,
            "unsupported JPEG: its horizontal sampling factor is 3; encode it again with 1, 2 or 4"
        );
        (self.is_arithmetic, self.is_progressive) = (marker & 8 != 0, marker & 3 == 2);
        self.unfinished = components.chunks_exact(3).take(4).map(|component| (component[0], u64::MAX)).collect();
        Ok(())
    }

    fn add_scan(&mut self, segment: &[u8]) {
        let [_, ref components @ .., first, last, approximation] = *segment else { return };
        let finished = match approximation & 0xf {
            _ if !self.is_progressive => u64::MAX,
            0 => (first..=last.min(63)).map(|coefficient| 1 << coefficient).sum(),
            _ => 0,
        };
        for (id, coefficients) in &mut self.unfinished {
            if components.chunks_exact(2).any(|component| component[0] == *id) {
                *coefficients &= !finished;
            }
        }
    }
}
