//! Polynomials with nearly the least largest error, with the highest power first.

use crate::cpu::simd::Simd;
use crate::cpu::simd::number::Float;

pub struct Polynomial<const SINGLE: usize, const DOUBLE: usize> {
    single: [f32; SINGLE],
    double: [f64; DOUBLE],
}

impl<const SINGLE: usize, const DOUBLE: usize> Polynomial<SINGLE, DOUBLE> {
    #[inline(always)]
    pub fn at<S: Simd, T: Float>(&self, x: T) -> T {
        self.scaled_at::<S, T>(T::ONE, x)
    }

    /// A constant `scale` folds into the coefficients, and so costs nothing.
    #[inline(always)]
    pub fn scaled_at<S: Simd, T: Float>(&self, scale: T, x: T) -> T {
        let single = size_of::<T>() == 4;
        let coefficient = |index: usize| if single { self.single[index].into() } else { self.double[index] };
        let term = |index: usize| T::from_f64(coefficient(index)) * scale;
        let (len, mut sum, mut next) = (if single { SINGLE } else { DOUBLE }, term(0), 1);
        if len >= 10 {
            // Evaluate even and odd terms as two chains, which halves the latency. The leading terms keep Horner's
            // order, for accuracy.
            let (square, pairs, mut other) = (x * x, len / 2 - 1, term(1));
            for pair in 1..pairs {
                (sum, other) = (sum.fma::<S>(square, term(2 * pair)), other.fma::<S>(square, term(2 * pair + 1)));
            }
            (sum, next) = (sum.fma::<S>(x, other), 2 * pairs);
        }
        for index in next..len {
            sum = sum.fma::<S>(x, term(index));
        }
        sum
    }
}

/// `(exp(r) - 1 - r) / r^2`, for `|r| <= ln(2) / 2`.
pub const EXP: Polynomial<5, 11> = Polynomial {
    single: [1.392625e-3, 8.363233e-3, 4.1666552e-2, 1.6666576e-1, 0.5],
    double: [
        2.09147553258932e-09,
        2.5105312729622103e-08,
        2.755727347871858e-07,
        2.755725517000089e-06,
        2.480158732567746e-05,
        0.0001984126987500228,
        0.0013888888888883711,
        0.008333333333326084,
        0.04166666666666667,
        0.1666666666666667,
        0.5,
    ],
};

/// `(2 atanh(s) / s - 2) / s^2` in terms of `s^2`, for `|s| <= 3 - 2 sqrt(2)`.
pub const LOG: Polynomial<3, 7> = Polynomial {
    single: [2.957995e-1, 3.998878e-1, 6.6666687e-1],
    double: [
        0.14616449685043406,
        0.15331721600556042,
        0.18182889125261723,
        0.2222221113479508,
        0.28571428625975487,
        0.39999999999899505,
        0.666666666666667,
    ],
};

/// `(tanh(h) / h - 1) / h^2` in terms of `h^2`, for `|h| <= ln(2) / 4`.
pub const TANH: Polynomial<3, 6> = Polynomial {
    single: [-5.2725557e-2, 1.333118e-1, -3.3333322e-1],
    double: [
        0.0034446299964542267,
        -0.008857292264984848,
        0.02186937023355675,
        -0.05396825277575786,
        0.1333333333278028,
        -0.33333333333332477,
    ],
};

/// `erf(x) / x - 1` in terms of `x^2`, for `|x| <= 1`.
pub const ERF: Polynomial<7, 13> = Polynomial {
    single: [7.875875e-5, -8.0168643e-4, 5.1890872e-3, -2.6854211e-2, 1.1283594e-1, -3.7612626e-1, 1.2837917e-1],
    double: [
        5.957176147748911e-11,
        -1.1372848856791674e-09,
        1.4659775274047436e-08,
        -1.6350312701054695e-07,
        1.6461000484121368e-06,
        -1.4925595266831182e-05,
        0.0001205533111164271,
        -0.000854832698083379,
        0.0052239776248180145,
        -0.026866170645076792,
        0.11283791670954879,
        -0.3761263890318375,
        0.1283791670955126,
    ],
};

/// `ln(erfc(x))` in terms of `x - 1`, for `x` from 1 to 4. Its error is weighted by `erfc(x)`. Only singles use it.
pub const LOG_ERFC: Polynomial<7, 0> = Polynomial {
    single: [1.8557573e-4, -1.8261705e-3, 9.890903e-3, -4.1500695e-2, -8.431183e-1, -2.6389668, -1.8496056],
    double: [],
};

/// `(a + 4) exp(a^2 / 2) P(Z > a)` of a standard normal `Z` in terms of `(a - 4) / (a + 4)`, for `a` from 0 to 15
/// (single) or 40 (double).
pub const NORMAL_TAIL: Polynomial<10, 23> = Polynomial {
    single: [
        -1.2555839e-4,
        1.8899652e-4,
        1.5668817e-3,
        -3.5209728e-3,
        -7.5254026e-3,
        6.0406186e-2,
        -1.865233e-1,
        3.871367e-1,
        -6.0789657e-1,
        7.5528514e-1,
    ],
    double: [
        -9.990624160023276e-10,
        -1.015295717649618e-11,
        1.3976528155950821e-08,
        1.4842390072751344e-08,
        -7.634712843441086e-08,
        -1.546196819122192e-07,
        2.6354310560684456e-07,
        1.0200713392568465e-06,
        -6.249906995369785e-07,
        -5.919013186154044e-06,
        7.149308325478401e-07,
        3.51442149682578e-05,
        -1.9078434059248706e-06,
        -0.00023109482414997105,
        0.00013334424978358428,
        0.0016308184424805887,
        -0.0034796923618040597,
        -0.007540188965625017,
        0.06039657489067665,
        -0.1865218579596934,
        0.38713740074221936,
        -0.6078966419718917,
        0.7552851304157515,
    ],
};

/// `(sin(r) - r) / r^3` in terms of `r^2`, for `|r| <= pi / 4`. Taylor's series, which is good enough there.
pub const SIN: Polynomial<4, 8> = Polynomial {
    single: [2.7557319e-06, -1.984127e-04, 8.333334e-03, -1.6666667e-01],
    double: [
        2.8114572543455206e-15,
        -7.647163731819816e-13,
        1.6059043836821613e-10,
        -2.505210838544172e-08,
        2.7557319223985893e-06,
        -0.0001984126984126984,
        0.008333333333333333,
        -0.16666666666666666,
    ],
};

/// `(cos(r) - 1) / r^2`, likewise.
pub const COS: Polynomial<5, 8> = Polynomial {
    single: [-2.755732e-07, 2.4801588e-05, -1.3888889e-03, 4.1666668e-02, -5.0e-01],
    double: [
        4.779477332387385e-14,
        -1.1470745597729725e-11,
        2.08767569878681e-09,
        -2.755731922398589e-07,
        2.48015873015873e-05,
        -0.001388888888888889,
        0.041666666666666664,
        -0.5,
    ],
};
