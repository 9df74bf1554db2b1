//! A linear layer. A query has a dozen tokens, so its time goes on fetching the weights, which candle's product reads
//! with long strides. Here they are laid out once in the order in which they are read.

use candle_core::{CpuStorage, CustomOp1, Layout, Shape, Tensor, bail};
use pulp::{Arch, Simd, WithSimd};
use rayon::prelude::*;

use crate::Error;
use crate::weights::Weights;

/// With two vectors of outputs, their sums fill twelve registers.
const ROWS: usize = 6;
const FEW_ROWS: usize = 64;

pub(crate) struct Dense {
    inputs: usize,
    outputs: usize,
    /// How many outputs are worked out together.
    width: usize,
    /// For each such group: its biases, and then its weights for each input in turn.
    panels: Vec<f32>,
}

impl Dense {
    /// Several layers that read the same input become one, with their outputs side by side.
    pub fn load(weights: &Weights, names: &[String]) -> Result<Self, Error> {
        let joined = |part: &str| {
            let parts = names.iter().map(|name| weights.tensor(&format!("{name}.{part}")));
            Ok::<_, Error>(Tensor::cat(&parts.collect::<Result<Vec<_>, _>>()?, 0)?)
        };
        Ok(Self::new(&joined("weight")?, &joined("bias")?)?)
    }

    fn new(weight: &Tensor, bias: &Tensor) -> candle_core::Result<Self> {
        let ((outputs, inputs), width) = (weight.dims2()?, 2 * Arch::new().dispatch(Lanes));
        let mut panels = vec![0.0; outputs.div_ceil(width) * (inputs + 1) * width];
        for (output, (row, bias)) in weight.to_vec2()?.into_iter().zip(bias.to_vec1()?).enumerate() {
            let column = panels[output / width * (inputs + 1) * width + output % width..].iter_mut().step_by(width);
            column.zip([bias].into_iter().chain(row)).for_each(|(place, value)| *place = value);
        }
        Ok(Self { inputs, outputs, width, panels })
    }

    pub fn forward(&self, input: &Tensor) -> candle_core::Result<Tensor> {
        input.apply_op1_no_bwd(self)
    }
}

impl CustomOp1 for Dense {
    fn name(&self) -> &'static str {
        "dense"
    }

    fn cpu_fwd(&self, storage: &CpuStorage, layout: &Layout) -> candle_core::Result<(CpuStorage, Shape)> {
        let (rows, inputs) = layout.shape().dims2()?;
        let (CpuStorage::F32(input), Some((start, end)), true) =
            (storage, layout.contiguous_offsets(), inputs == self.inputs)
        else {
            bail!("this layer takes contiguous rows of {} floats", self.inputs)
        };
        let (input, width, panel) = (&input[start..end], self.width, (inputs + 1) * self.width);
        // One thread cannot fetch as fast as memory can deliver. Longer texts are spread over the threads already.
        let threads = if rows <= FEW_ROWS { rayon::current_num_threads() } else { 1 };
        let share = self.outputs.div_ceil(width).div_ceil(threads);
        let part = |(nth, panels): (usize, &[f32])| {
            let outputs = (share * width).min(self.outputs - nth * share * width);
            let mut output = vec![0.0; rows * outputs];
            Arch::new().dispatch(Product { inputs, outputs, panels, input, output: &mut output });
            output
        };
        let mut parts: Vec<_> = self.panels.par_chunks(share * panel).enumerate().map(part).collect();
        let output = if parts.len() == 1 {
            parts.swap_remove(0)
        } else {
            let pieces = (0..rows)
                .flat_map(|row| parts.iter().map(move |part| &part[row * part.len() / rows..][..part.len() / rows]));
            pieces.collect::<Vec<_>>().concat()
        };
        Ok((CpuStorage::F32(output), (rows, self.outputs).into()))
    }
}

struct Lanes;

impl WithSimd for Lanes {
    type Output = usize;

    fn with_simd<S: Simd>(self, _: S) -> usize {
        S::F32_LANES
    }
}

struct Product<'a> {
    inputs: usize,
    outputs: usize,
    panels: &'a [f32],
    input: &'a [f32],
    output: &'a mut [f32],
}

impl WithSimd for Product<'_> {
    type Output = ();

    #[inline(always)]
    fn with_simd<S: Simd>(self, simd: S) {
        let (Self { inputs, outputs, panels, input, output }, width) = (self, 2 * S::F32_LANES);
        for (panel, first) in panels.chunks_exact((inputs + 1) * width).zip((0..outputs).step_by(width)) {
            let (steps, _) = S::as_simd_f32s(panel).0.as_chunks::<2>();
            let (bias, steps) = (steps[0], &steps[1..=inputs]);
            for (input, output) in input.chunks(ROWS * inputs).zip(output.chunks_mut(ROWS * outputs)) {
                // A last group that is short repeats its last row.
                let mut rows = [&input[..inputs]; ROWS];
                for (nth, row) in rows.iter_mut().enumerate() {
                    *row = &input[(nth * inputs).min(input.len() - inputs)..][..steps.len()];
                }
                let mut sums = [bias; ROWS];
                for (at, weights) in steps.iter().enumerate() {
                    for (sum, row) in sums.iter_mut().zip(rows) {
                        let value = simd.splat_f32s(row[at]);
                        *sum = [
                            simd.mul_add_e_f32s(value, weights[0], sum[0]),
                            simd.mul_add_e_f32s(value, weights[1], sum[1]),
                        ];
                    }
                }
                let (kept, done) = (width.min(outputs - first), sums);
                for (sum, row) in done.iter().zip(output.chunks_exact_mut(outputs)) {
                    row[first..first + kept].copy_from_slice(&pulp::bytemuck::cast_slice(sum)[..kept]);
                }
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use candle_core::Device;

    use super::*;

    #[test]
    fn it_agrees_with_candles_product_at_any_size() -> candle_core::Result<()> {
        let mut random = fastrand::Rng::with_seed(1);
        for _ in 0..30 {
            let (rows, inputs, outputs) = (random.usize(1..90), random.usize(1..50), random.usize(1..80));
            let mut matrix = |rows, columns| {
                Tensor::from_vec(
                    (0..rows * columns).map(|_| random.f32() - 0.5).collect(),
                    (rows, columns),
                    &Device::Cpu,
                )
            };
            let (input, weight, bias) =
                (matrix(rows, inputs)?, matrix(outputs, inputs)?, matrix(1, outputs)?.squeeze(0)?);
            let expected = input.matmul(&weight.t()?)?.broadcast_add(&bias)?;
            let gap = (Dense::new(&weight, &bias)?.forward(&input)? - expected)?.abs()?.max_all()?;
            assert!(gap.to_scalar::<f32>()? < 1e-5);
        }
        Ok(())
    }
}
