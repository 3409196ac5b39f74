//! The optimizers' formulas.

use smallvec::SmallVec;

use super::rows::{Rows, descend};
use super::update::{Others, Parts, Rule, update};
use crate::context::Workers;
use crate::cpu::simd::number::Float;
use crate::error::Result;
use crate::ir::{Gradient, Optimizer, Update};
use crate::tensor::Buffer;

/// Changes `states`, the variable and its slots.
pub fn step<T: Float>(it: &Update, inputs: &[&Buffer], states: &mut [&mut Buffer], workers: &Workers) -> Result<()> {
    let (settings, gradient) = inputs.split_at(it.optimizer.signature().2);
    let mut states: SmallVec<[&mut [T]; 4]> = states.iter_mut().map(|state| state.slice_mut()).collect();
    match &it.gradient {
        Gradient::Dense => {
            let all = it.lazy_rows.map_or(Parts::All, Parts::RowsInUse);
            apply(it.optimizer, settings, &mut states, (gradient[0].slice(), all), workers)
        }
        Gradient::Rows(widths) if it.optimizer == Optimizer::GradientDescent => {
            descend(states[0], settings[0].slice()[0], gradient, widths)
        }
        Gradient::Rows(widths) => {
            let Rows { indices, sums } = Rows::summed(gradient, widths[0], states[0].len() / widths[0], workers)?;
            let others = if it.lazy_rows.is_some() {
                Others::SkipWithZeros
            } else if it.optimizer.rests_at_zero() {
                Others::Skip
            } else {
                Others::Move
            };
            apply(
                it.optimizer,
                settings,
                &mut states,
                (&sums, Parts::Listed { indices: &indices, width: widths[0], others }),
                workers,
            )
        }
    }
}

/// `Name (states; settings; gradient), cost { step }`, with states and settings in the order of the op's inputs.
macro_rules! optimizers {
    ($($name:ident ($($state:ident),+; $($setting:ident),+; $gradient:ident), cost $cost:literal $step:block)+) => {
        fn apply<T: Float>(
            optimizer: Optimizer,
            settings: &[&Buffer],
            states: &mut [&mut [T]],
            gradient: (&[T], Parts),
            workers: &Workers,
        ) -> Result<()> {
            match optimizer {$(
                Optimizer::$name => {
                    #[derive(Clone, Copy)]
                    struct Settings<T>([T; Optimizer::$name.signature().2]);

                    impl<T: Float> Rule<T> for Settings<T> {
                        const STATES: usize = Optimizer::$name.signature().1;
                        const COST: usize = $cost;

                        #[inline(always)]
                        fn step(self, state: &mut [T; 4], $gradient: T) {
                            let ([$($state,)+ ..], [$($setting),+]) = (state, self.0);
                            $step
                        }
                    }
                    update(Settings(std::array::from_fn(|at| settings[at].slice::<T>()[0])), states, gradient, workers)
                }
            )+}
        }
    };
}

optimizers! {
    GradientDescent (w; rate; g), cost 4 { *w -= g * rate }
    Momentum (w, v; rate, momentum; g), cost 6 {
        *v = *v * momentum + g;
        *w -= *v * rate;
    }
    Nesterov (w, v; rate, momentum; g), cost 7 {
        *v = *v * momentum + g;
        *w -= g * rate + *v * momentum * rate;
    }
    Adagrad (w, squares; rate; g), cost 12 {
        *squares += g * g;
        *w -= unless_zero(g, g * rate / squares.sqrt());
    }
    Adadelta (w, squares, steps; rate, rho, epsilon; g), cost 20 {
        *squares = *squares * rho + g * g * (T::ONE - rho);
        let step = (*steps + epsilon).sqrt() * (*squares + epsilon).sqrt().recip() * g;
        *w -= step * rate;
        *steps = *steps * rho + step * step * (T::ONE - rho);
    }
    Adam (w, m, v; power1, power2, rate, beta1, beta2, epsilon; g), cost 14 {
        let alpha = rate * (T::ONE - power2).sqrt() / (T::ONE - power1);
        *m += (g - *m) * (T::ONE - beta1);
        *v += (g * g - *v) * (T::ONE - beta2);
        *w -= *m * alpha / (v.sqrt() + epsilon);
    }
    AdamW (w, m, v; power1, power2, rate, beta1, beta2, epsilon, decay; g), cost 15 {
        let alpha = rate * (T::ONE - power2).sqrt() / (T::ONE - power1);
        *m += (g - *m) * (T::ONE - beta1);
        *v += (g * g - *v) * (T::ONE - beta2);
        *w -= *m * alpha / (v.sqrt() + epsilon) + *w * (rate * decay);
    }
    RmsProp (w, squares, v; rate, rho, momentum, epsilon; g), cost 14 {
        *squares += (g * g - *squares) * (T::ONE - rho);
        *v = *v * momentum + g * rate / (*squares + epsilon).sqrt();
        *w -= *v;
    }
    CenteredRmsProp (w, mean, squares, v; rate, rho, momentum, epsilon; g), cost 16 {
        *squares += (g * g - *squares) * (T::ONE - rho);
        *mean += (g - *mean) * (T::ONE - rho);
        *v = *v * momentum + g * rate / (*squares - *mean * *mean + epsilon).sqrt();
        *w -= *v;
    }
}

/// With no gradient and no squares yet, the step would be NaN.
#[inline(always)]
fn unless_zero<T: Float>(gradient: T, step: T) -> T {
    if gradient == T::ZERO { T::ZERO } else { step }
}
