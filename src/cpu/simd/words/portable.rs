//! Plain loops, for the compiler to vectorise.

use bytemuck::cast;

use super::{Vector, Words};

#[derive(Clone, Copy)]
pub struct Portable;

impl Words for Portable {
    type Simd = pulp::Scalar128b;

    #[inline(always)]
    fn simd(self) -> Self::Simd {
        pulp::Scalar128b
    }

    #[inline(always)]
    fn dot(self, sums: Vector<Self>, left: Vector<Self>, right: Vector<Self>) -> Vector<Self> {
        let (mut sums, left, right): ([i32; 4], [u32; 4], [u32; 4]) = (cast(sums), cast(left), cast(right));
        for shift in [0, 8, 16, 24] {
            for lane in 0..4 {
                let product = i32::from((left[lane] >> shift) as u8) * i32::from((right[lane] >> shift) as i8);
                sums[lane] = sums[lane].wrapping_add(product);
            }
        }
        cast(sums)
    }

    #[inline(always)]
    fn to_floats(self, integers: Vector<Self>) -> Vector<Self> {
        cast(cast::<_, [i32; 4]>(integers).map(|integer| integer as f32))
    }
}
