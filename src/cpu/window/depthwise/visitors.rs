//! The kernels for any window, which load each tap of each pixel.

use pulp::Simd;

use crate::cpu::linear::epilogue::{Epilogue, activated};
use crate::cpu::simd::number::Float;
use crate::cpu::window::pixels::{Channels, Pixel, RUN, Visitor};

pub struct Forward<'a, T> {
    pub x: &'a [T],
    pub filter: &'a [T],
    pub epilogue: Epilogue<'a, T>,
    pub out: &'a mut [T],
}

impl<T: Float> Visitor<T> for Forward<'_, T> {
    const TAKES_RUNS: bool = true;

    #[inline(always)]
    fn visit<S: Simd, const N: usize>(&mut self, &pixel: &Pixel, channels: Channels<S, T, N>) {
        self.compute([pixel], channels);
    }

    #[inline(always)]
    fn visit_run<S: Simd, const N: usize>(&mut self, run: [Pixel; RUN], channels: Channels<S, T, N>) {
        self.compute(run, channels);
    }
}

impl<T: Float> Forward<'_, T> {
    #[inline(always)]
    fn compute<S: Simd, const N: usize, const P: usize>(&mut self, pixels: [Pixel; P], channels: Channels<S, T, N>) {
        let lanes = channels.lanes;
        let mut sums = [[lanes.zero(); N]; P];
        for tap in pixels[0].taps {
            let weights = channels.load(self.filter, tap.weight);
            for (sums, pixel) in sums.iter_mut().zip(&pixels) {
                *sums = channels.mul_add(channels.load(self.x, pixel.input + tap.input), weights, *sums);
            }
        }
        for sums in &mut sums {
            if let Some(scale) = self.epilogue.scale {
                for (sum, scale) in sums.iter_mut().zip(channels.load(scale, 0)) {
                    *sum = lanes.mul(*sum, scale);
                }
            }
            if let Some(bias) = self.epilogue.bias {
                *sums = channels.add(*sums, channels.load(bias, 0));
            }
        }
        let sums = activated(lanes, self.epilogue.activation, sums);
        for (sums, pixel) in sums.into_iter().zip(&pixels) {
            channels.store(self.out, pixel.output, sums);
        }
    }
}

pub struct InputGradient<'a, T> {
    pub filter: &'a [T],
    pub grad: &'a [T],
    pub out: &'a mut [T],
}

impl<T: Float> Visitor<T> for InputGradient<'_, T> {
    #[inline(always)]
    fn visit<S: Simd, const N: usize>(&mut self, pixel: &Pixel, channels: Channels<S, T, N>) {
        let grad = channels.load(self.grad, pixel.output);
        for tap in pixel.taps {
            let input = pixel.input + tap.input;
            let sums = channels.mul_add(grad, channels.load(self.filter, tap.weight), channels.load(self.out, input));
            channels.store(self.out, input, sums);
        }
    }
}

pub struct FilterGradient<'a, T> {
    pub x: &'a [T],
    pub grad: &'a [T],
    pub out: &'a mut [T],
}

impl<T: Float> Visitor<T> for FilterGradient<'_, T> {
    const TAKES_RUNS: bool = true;

    #[inline(always)]
    fn visit<S: Simd, const N: usize>(&mut self, &pixel: &Pixel, channels: Channels<S, T, N>) {
        self.add([pixel], channels);
    }

    #[inline(always)]
    fn visit_run<S: Simd, const N: usize>(&mut self, run: [Pixel; RUN], channels: Channels<S, T, N>) {
        self.add(run, channels);
    }
}

impl<T: Float> FilterGradient<'_, T> {
    #[inline(always)]
    fn add<S: Simd, const N: usize, const P: usize>(&mut self, pixels: [Pixel; P], channels: Channels<S, T, N>) {
        let mut grads = [[channels.lanes.zero(); N]; P];
        for (grad, pixel) in grads.iter_mut().zip(&pixels) {
            *grad = channels.load_and_fetch_ahead(self.grad, pixel.output);
        }
        for tap in pixels[0].taps {
            let mut sums = channels.load(self.out, tap.weight);
            for (&grad, pixel) in grads.iter().zip(&pixels) {
                sums = channels.mul_add(grad, channels.load_and_fetch_ahead(self.x, pixel.input + tap.input), sums);
            }
            channels.store(self.out, tap.weight, sums);
        }
    }
}
